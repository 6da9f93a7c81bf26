# yaml-language-server: $schema=../../schemas/config.schema.json
mcp_server:
  build: uv pip install --compile-bytecode --overrides overrides.txt postgres-mcp==0.3.0
  command: postgres-mcp
  env: {DATABASE_URI: "postgresql://postgres:postgres@postgres/shop"}
  network: none # it still reaches its services
  services:
    postgres:
      image: postgres:17
      env: {POSTGRES_PASSWORD: postgres, POSTGRES_DB: shop}
      ports: [5432]
      options: --health-cmd pg_isready
      files: {/docker-entrypoint-initdb.d/shop.sql: shop.sql}
scenarios: [scenarios.yaml]
budget: 2
