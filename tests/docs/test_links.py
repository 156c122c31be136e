"""Every relative link in the README and the manual leads to a file, and to a heading in it."""

from urllib.parse import unquote, urlsplit

import pytest

from tests.docs.manual import ALL_PAGES, README, Page


def broken_links(page):
    broken = []
    for link in page.links:
        parts = urlsplit(link)
        if parts.scheme:
            continue
        target = page.path.parent / unquote(parts.path) if parts.path else page.path
        if not target.exists() or (parts.fragment and parts.fragment not in Page(target).anchors):
            broken.append(link)
    return broken


@pytest.mark.parametrize("page", [README, *ALL_PAGES], ids=lambda page: page.name)
def test_every_relative_link_resolves(page):
    assert broken_links(page) == []


def test_a_missing_file_image_or_heading_is_found(tmp_path):
    path = tmp_path / "a.md"
    path.write_text(
        '# The `%plan` magic\n[a](#the-plan-magic) [b](a.md#no) [c](no.md) <img src="no.png">'
    )
    assert broken_links(Page(path)) == ["a.md#no", "no.md", "no.png"]
