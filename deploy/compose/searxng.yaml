use_default_settings: true
search:
  formats: [html, json]
server:
  # The limiter turns away programs, and only the workers can reach this instance.
  limiter: false
