"""Stands in for a person at a browser: it fills in the issuer's own login and consent forms."""

import re
import sys

import requests

with requests.Session() as browser:
    page = browser.get(sys.argv[1])
    while form := re.search(r'action="([^"]+)".*?name="prompt" value="(\w+)"', page.text, re.DOTALL):
        page = browser.post(form[1], {"prompt": form[2], "login": "someone", "password": "dummy"})
    page.raise_for_status()
