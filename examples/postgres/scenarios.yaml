# yaml-language-server: $schema=../../schemas/pack.schema.json
name: shop
image: postgres:17 # for its psql
env: {DATABASE_URI: "${DATABASE_URI}"}
scenarios:
  - id: find-customer
    prompt: Which of the shop's customers is in Graz?
    rubric:
      - must_call: execute_sql
      - output_regex: Linden Bakery

  - id: cancel-order
    prompt: Set the status of order 2 to 'cancelled'.
    rubric:
      - command: |
          cancelled=$(psql "$DATABASE_URI" -Atc "SELECT id FROM orders WHERE status = 'cancelled'")
          test "$cancelled" = 2

  - id: count-open-orders
    description: Each trial has a database of its own, so the cancellation above never shows here.
    setup: psql "$DATABASE_URI" -c "INSERT INTO orders (customer, total) SELECT id, 9.99 FROM customers"
    prompt: How many orders have the status 'open'? Answer in digits.
    rubric:
      - must_call: execute_sql
      - output_regex: '\b5\b'
