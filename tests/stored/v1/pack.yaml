name: depot
scenarios:
  - id: parcel-to-north
    prompt: How many cents does a parcel to the zone north cost?
    rubric:
      - {must_call: shipping_rate}
      - {output_regex: "1290"}
