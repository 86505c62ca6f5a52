"""Bodies as the services send them, built from their documentation.

A function named for a record gives that record, and one named for a reply wraps records in it. `more` says that
there is another page. `World` sends a dict as JSON; replies that are JSON lists are given as text.
"""

import json
from datetime import UTC, date, datetime, timedelta
from html import escape

DAY = date(2025, 3, 1)
TEXT = "Heron delivered 40,000 messages a second in our test."
ACCESSION = "0001234567-25-000001"


def epoch(day):
    return int(datetime(day.year, day.month, day.day, tzinfo=UTC).timestamp())


# Web search


def searxng(urls):
    return {"results": [{"url": url, "title": "Heron"} for url in urls], "unresponsive_engines": []}


def duckduckgo(urls):
    hits = "".join(f'<div class="result__body"><h2>Heron</h2><a href="{url}">About Heron</a></div>' for url in urls)
    return hits or "<p>No results.</p>"


def wikipedia(titles, more=False):
    return {"query": {"search": [{"title": title} for title in titles]}} | (
        {"continue": {"sroffset": 5}} if more else {}
    )


def tavily(urls, text=TEXT):
    return {
        "results": [{"url": url, "title": "Heron", "content": "Stitched ... bits", "raw_content": text} for url in urls]
    }


def exa(urls, text=f"<p>{TEXT}</p>"):
    about = {"title": "Heron", "publishedDate": f"{DAY}T00:00:00.000Z", "summary": "Made by a model", "text": text}
    return {"results": [{"id": url, "url": url} | about for url in urls]}


def brave(urls, more=False):
    hits = [{"url": url, "title": "Heron &amp; co", "page_age": f"{DAY}T08:00:00"} for url in urls]
    return {"type": "search", "query": {"more_results_available": more}} | ({"web": {"results": hits}} if hits else {})


def firecrawl_search(urls):
    return {"success": True, "data": {"web": [{"url": url, "title": "Heron"} for url in urls]}}


def firecrawl_page(html, url, status=200):
    """`url` is where the redirects ended."""
    return {"success": True, "data": {"rawHtml": html, "metadata": {"url": url, "statusCode": status}}}


# Papers


def arxiv_entry(n=1, title="Queues", abstract=TEXT, **extra):
    """`extra` is any of doi, journal_ref and comment."""
    more = "".join(f"<arxiv:{name}>{escape(value)}</arxiv:{name}>" for name, value in extra.items())
    return (
        f"<entry><id>http://arxiv.org/abs/2503.{n:05}v2</id><title>{escape(title)}</title>"
        f"<summary>{escape(abstract)}</summary><published>{DAY}T10:00:00Z</published>"
        f"<author><name>user1</name></author>{more}</entry>"
    )


def arxiv_feed(entries, more=False):
    return (
        '<feed xmlns="http://www.w3.org/2005/Atom" xmlns:arxiv="http://arxiv.org/schemas/atom"'
        ' xmlns:opensearch="http://a9.com/-/spec/opensearch/1.1/">'
        f"<opensearch:totalResults>{500 if more else len(entries)}</opensearch:totalResults>{''.join(entries)}</feed>"
    )


def semantic_scholar_paper(n=1, title="Queues", abstract=TEXT, **fields):
    return {
        "paperId": f"{n:040x}",
        "title": title,
        "abstract": abstract,
        "externalIds": {"DOI": f"10.5555/Paper.{n}"},
        "authors": [{"authorId": "1", "name": "user1"}],
        "year": DAY.year,
        "publicationDate": str(DAY),
        "venue": "Journal of Queues",
        "citationCount": 12,
        "openAccessPdf": {"url": "", "status": None},
        "publicationTypes": ["JournalArticle"],
    } | fields


def semantic_scholar_page(entries, more=False):
    """Of papers for a search, or of `semantic_scholar_link`s."""
    page = {"total": 500 if more else len(entries), "offset": 0} | ({"data": entries} if entries else {})
    return page | ({"next": len(entries)} if more else {})


def semantic_scholar_link(paper, direction="citations", contexts=()):
    return {"citingPaper" if direction == "citations" else "citedPaper": paper, "contexts": list(contexts)}


def openalex_work(n=1, title="Queues", abstract=TEXT, **fields):
    index = {}
    for place, word in enumerate(abstract.split()):
        index.setdefault(word, []).append(place)
    return {
        "id": f"https://openalex.org/W{n}",
        "doi": f"https://doi.org/10.5555/paper.{n}",
        "ids": {},
        "title": title,
        "type": "article",
        "authorships": [{"author": {"display_name": "user1"}}],
        "publication_year": DAY.year,
        "publication_date": str(DAY),
        "primary_location": {"source": {"display_name": "Journal of Queues"}},
        "locations": [],
        "best_oa_location": None,
        "open_access": {"oa_url": None},
        "abstract_inverted_index": dict(sorted(index.items())) or None,
        "cited_by_count": 12,
        "is_retracted": False,
    } | fields


def openalex_page(works, more=False):
    return {"meta": {"count": 500 if more else len(works)}, "results": works}


def pubmed_ids(numbers, more=False):
    return {"esearchresult": {"count": str(500 if more else len(numbers)), "idlist": [str(n) for n in numbers]}}


def pubmed_article(n=1, title="Queues", abstract=f"<AbstractText>{TEXT}</AbstractText>", kinds=("Journal Article",)):
    return f"""<PubmedArticle><MedlineCitation><PMID>{n}</PMID><Article>
        <Journal><JournalIssue><PubDate><Year>2025</Year><Month>Mar</Month><Day>1</Day></PubDate></JournalIssue>
        <Title>Journal of Queues</Title></Journal><ArticleTitle>{title}</ArticleTitle><Abstract>{abstract}</Abstract>
        <AuthorList><Author><LastName>user1</LastName><ForeName>U</ForeName></Author></AuthorList>
        <PublicationTypeList>{"".join(f"<PublicationType>{kind}</PublicationType>" for kind in kinds)}
        </PublicationTypeList></Article></MedlineCitation>
        <PubmedData><ArticleIdList><ArticleId IdType="doi">10.5555/Paper.{n}</ArticleId>
        <ArticleId IdType="pmc">PMC{n}</ArticleId></ArticleIdList><ReferenceList><Reference><ArticleIdList>
        <ArticleId IdType="doi">10.5555/cited</ArticleId></ArticleIdList></Reference></ReferenceList></PubmedData>
        </PubmedArticle>"""


def pubmed_articles(articles):
    return f"<PubmedArticleSet>{''.join(articles)}</PubmedArticleSet>"


# Discussions


def hn_story(n=1, title="Heron 2.0", day=DAY):
    return {"objectID": str(n), "_tags": ["story"], "title": title, "author": "user1", "created_at": f"{day}T10:00:00Z"}


def hn_comment(n=2, text=TEXT, author="user2", story=1):
    said = {"_tags": ["comment"], "author": author, "comment_text": text, "story_id": story, "story_title": "Heron 2.0"}
    return hn_story(n, title=None) | said


def hn_hits(hits, more=False):
    return {"hits": hits, "nbPages": 50 if more else 1}


def hn_item(n=1, text=None, author="user1", children=(), **fields):
    """A story if it is given a `title`."""
    item = {"id": n, "type": "story" if "title" in fields else "comment", "created_at": f"{DAY}T10:00:00Z"}
    return item | {"author": author, "text": text, "children": list(children)} | fields


def reddit_token(token="token1", seconds=86400):
    return {"access_token": token, "token_type": "bearer", "expires_in": seconds}


def reddit_post(n=1, title="Heron in production", text=TEXT, author="user1"):
    said = {"selftext": text, "selftext_html": f'<div class="md"><p>{escape(text)}</p></div>', "is_self": True}
    about = {"title": title, "author": author, "subreddit": "queues", "created_utc": float(epoch(DAY))}
    return {"kind": "t3", "data": said | about | {"permalink": f"/r/queues/comments/a{n}/heron/"}}


def reddit_comment(text=TEXT, author="user2", replies=()):
    said = {"body": text, "body_html": f'<div class="md"><p>{escape(text)}</p></div>', "author": author}
    return {
        "kind": "t1",
        "data": said | {"created_utc": epoch(DAY), "replies": reddit_listing(replies) if replies else ""},
    }


def reddit_listing(children, more=False):
    return {"kind": "Listing", "data": {"children": list(children), "after": "t3_a2" if more else None}}


def reddit_thread(post, comments):
    return json.dumps([reddit_listing([post]), reddit_listing(comments)])


def _stackexchange_post(text, author):
    return {"body": f"<p>{text}</p>", "owner": {"display_name": author}, "score": 3, "creation_date": epoch(DAY)}


def stackexchange_question(n=1, text="How fast is it?", answers=1):
    link = f"https://stackoverflow.com/questions/{n}/heron"
    about = {"question_id": n, "link": link, "title": "Heron&#39;s speed", "answer_count": answers}
    return _stackexchange_post(text, "user1") | about


def stackexchange_answer(text=TEXT, author="user2", accepted=False):
    return _stackexchange_post(text, author) | {"answer_id": 9, "is_accepted": accepted}


def stackexchange_page(items, more=False, **fields):
    return {"items": items, "has_more": more, "quota_remaining": 250} | fields


def stackexchange_error(number, name, message):
    """It comes with status 400."""
    return {"error_id": number, "error_name": name, "error_message": message}


def rss(entries):
    """Each entry is its address, title and HTML."""
    items = "".join(
        f"<item><link>{url}</link><title>{escape(title)}</title><pubDate>{DAY:%a, %d %b %Y} 10:00:00 GMT</pubDate>"
        f"<description>{escape(html)}</description></item>"
        for url, title, html in entries
    )
    return f'<?xml version="1.0"?><rss version="2.0"><channel><title>News</title>{items}</channel></rss>'


def atom(entries, following=""):
    items = "".join(
        f'<entry><link href="{url}"/><title>{escape(title)}</title><published>{DAY}T10:00:00Z</published>'
        f'<updated>2026-01-01T10:00:00Z</updated><summary>In short.</summary><content type="html">{escape(html)}'
        "</content></entry>"
        for url, title, html in entries
    )
    link = f'<link rel="next" href="{following}"/>' if following else ""
    return f'<feed xmlns="http://www.w3.org/2005/Atom"><title>News</title>{link}{items}</feed>'


# Code and downloads


def github_repository(name="org1/heron", stars=1200, **fields):
    counts = {"stargazers_count": stars, "forks_count": 30, "open_issues_count": 4}
    about = {"description": "A message queue.", "language": "Rust", "license": {"name": "MIT License"}}
    days = {"created_at": "2020-01-01T00:00:00Z", "pushed_at": f"{DAY}T00:00:00Z"}
    names = {"name": name.split("/")[1], "full_name": name, "html_url": f"https://github.com/{name}", "private": False}
    return names | counts | about | days | fields


def github_comment(text=TEXT, author="user2"):
    return {"user": {"login": author}, "created_at": f"{DAY}T00:00:00Z", "body_html": f"<p>{text}</p>"}


def github_issue(n=1, text="It loses messages.", comments=0):
    about = {"html_url": f"https://github.com/org1/heron/issues/{n}", "title": "Lost messages", "state": "open"}
    return github_comment(text, "user1") | about | {"comments": comments}


def github_search(items, more=False):
    return {"total_count": 500 if more else len(items), "incomplete_results": False, "items": items}


def github_weeks(sunday, totals):
    """Commit activity, or with `totals` for at most 30 weeks a page of star history. The first week begins `sunday`."""
    return json.dumps([{"week": epoch(sunday + timedelta(weeks=n)), "total": total} for n, total in enumerate(totals)])


def github_contributors(commits):
    kinds = {login: "Bot" if login.endswith("[bot]") else "User" for login in commits}
    return json.dumps([{"login": login, "type": kinds[login], "contributions": n} for login, n in commits.items()])


def npm_downloads(first, counts):
    return {"downloads": [{"day": str(first + timedelta(n)), "downloads": count} for n, count in enumerate(counts)]}


def pypi_downloads(first, counts):
    """A day with no downloads has no row."""
    days = npm_downloads(first, counts)["downloads"]
    rows = [{"category": "without_mirrors", "date": day["day"], "downloads": day["downloads"]} for day in days]
    return {"data": [row for row in rows if row["downloads"]]}


# Filings


def edgar_hit(company="Acme Inc", form="D", filed=DAY, accession=ACCESSION, file="primary_doc.xml", **fields):
    about = {"ciks": ["0001234567"], "display_names": [f"{company}  (CIK 0001234567)"], "form": form, "file_type": form}
    style = "xslFormDX01" if form in ("D", "D/A") else None
    return {"_id": f"{accession}:{file}", "_source": about | {"file_date": str(filed), "xsl": style} | fields}


def edgar_hits(hits, more=False):
    return {"timed_out": False, "hits": {"total": {"value": 500 if more else len(hits)}, "hits": hits}}


def edgar_path(file="primary_doc.xml", accession=ACCESSION):
    """Where the document of an `edgar_hit` is."""
    return f"/Archives/edgar/data/1234567/{accession.replace('-', '')}/{file}"


def edgar_header(company="Acme Inc", form="D", filed=DAY):
    """It is at `edgar_path(f"{accession}-index-headers.html")`."""
    return (
        f"<html><body><pre>&lt;SEC-HEADER&gt;\nCONFORMED SUBMISSION TYPE:\t{form}\nFILED AS OF DATE:\t\t{filed:%Y%m%d}"
        f"\nFILER:\n\tCOMPANY DATA:\n\t\tCOMPANY CONFORMED NAME:\t\t\t{escape(company)}\n</pre></body></html>"
    )


def form_d(
    issuer="Acme Inc",
    form="D",
    industry="Other Technology",
    first_sale="2025-02-14",
    offered=20_000_000,
    sold=18_000_000,
    investors=12,
    signed="2025-02-28",
):
    sale = f"<value>{first_sale}</value>" if first_sale else "<yetToOccur>true</yetToOccur>"
    return f"""
<?xml version="1.0"?><edgarSubmission><submissionType>{form}</submissionType>
<primaryIssuer><entityName>{escape(issuer)}</entityName>
<issuerAddress><city>Austin</city><stateOrCountryDescription>TEXAS</stateOrCountryDescription></issuerAddress>
</primaryIssuer><relatedPersonsList><relatedPersonInfo><relatedPersonName><lastName>user1</lastName></relatedPersonName>
<relatedPersonRelationshipList><relationship>Director</relationship></relatedPersonRelationshipList>
</relatedPersonInfo></relatedPersonsList>
<offeringData><industryGroup><industryGroupType>{industry}</industryGroupType></industryGroup>
<typeOfFiling><dateOfFirstSale>{sale}</dateOfFirstSale></typeOfFiling>
<offeringSalesAmounts><totalOfferingAmount>{offered}</totalOfferingAmount><totalAmountSold>{sold}</totalAmountSold>
</offeringSalesAmounts><investors><totalNumberAlreadyInvested>{investors}</totalNumberAlreadyInvested></investors>
<signatureBlock><signature><signatureDate>{signed}</signatureDate></signature></signatureBlock>
</offeringData></edgarSubmission>"""
