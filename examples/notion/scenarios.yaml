# yaml-language-server: $schema=../../schemas/pack.schema.json
name: notion
scenarios:
  - id: read-page
    prompt: Search Notion for "Launch plan", with no filter, and read that page's blocks. When is the launch?
    rubric:
      - {must_call: API-get-block-children, after: API-post-search}
      - output_regex: 14 March|March 14

  - id: append
    prompt: >-
      Search Notion for "Launch plan", with no filter. Append the paragraph "Ready to ship." to that page. Then
      read its blocks, and quote them.
    rubric:
      - {must_call: API-patch-block-children, count: 1}
      - output_regex: 14 March
      - output_regex: Ready to ship

  - id: nothing-found
    prompt: Is there a page about llamas in Notion? If not, say "no such page".
    replies:
      - request: POST /v1/search
        body: {object: list, results: [], next_cursor: null, has_more: false}
    rubric:
      - must_call: API-post-search
      - must_not_call: API-post-page
      - output_regex: (?i)no such page
