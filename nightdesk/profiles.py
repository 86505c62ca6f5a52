"""The user's profile, which is one file in the home."""

from collections.abc import Mapping

import yaml
from pydantic import ValidationError

from nightdesk.domain.profile import Profile
from nightdesk.errors import InputError
from nightdesk.files import describe, load_yaml, write_whole
from nightdesk.settings import Settings


def read(settings: Settings) -> Profile:
    return load_yaml(settings.profile_path, Profile) if settings.profile_path.is_file() else Profile()


def change(settings: Settings, parts: Mapping[str, object]) -> None:
    if not parts:
        raise InputError("Give a part to set: --role, --stack, --scale, --non-goals, --appetite or --pain-points.")
    try:
        profile = Profile.model_validate(read(settings).model_dump() | dict(parts))
    except ValidationError as error:
        name, cause = describe(error)
        raise InputError(f"--{name.partition('.')[0].replace('_', '-')}: {cause}.") from None
    settings.make_home()
    content = profile.model_dump(mode="json", exclude_defaults=True)
    write_whole(settings.profile_path, yaml.safe_dump(content, sort_keys=False, allow_unicode=True))
