CREATE TABLE customers (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    name text NOT NULL UNIQUE,
    city text NOT NULL
);
CREATE TABLE orders (
    id serial PRIMARY KEY,
    customer uuid NOT NULL REFERENCES customers,
    total numeric(8, 2) NOT NULL,
    status text NOT NULL DEFAULT 'open'
);

INSERT INTO customers (name, city) VALUES ('Harbour Books', 'Bergen'), ('Linden Bakery', 'Graz');
INSERT INTO orders (customer, total)
SELECT customers.id, total
FROM (VALUES ('Harbour Books', 120.00), ('Linden Bakery', 35.50), ('Harbour Books', 18.25)) AS given (name, total)
JOIN customers USING (name)
ORDER BY total DESC;
