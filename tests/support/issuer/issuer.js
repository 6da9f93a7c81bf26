// A real authorization server, oidc-provider, on loopback. It prints its address.
import { createServer } from "node:http";
import Provider from "oidc-provider";

const listener = createServer();
await new Promise((ready) => listener.listen(0, "127.0.0.1", ready));
const issuer = `http://127.0.0.1:${listener.address().port}`;
const machine = (client_id, client_secret) => ({
  client_id,
  client_secret,
  grant_types: ["client_credentials"],
  redirect_uris: [],
  response_types: [],
});
const provider = new Provider(issuer, {
  clients: [machine("ci", process.env.CLIENT_SECRET), machine("vault", "vault")],
  scopes: ["openid", "offline_access", "notes"],
  cookies: { keys: ["dummy"] },
  issueRefreshToken: (_, client) => client.grantTypeAllowed("refresh_token"),
  features: {
    clientCredentials: { enabled: true },
    registration: { enabled: true },
    introspection: { enabled: true, allowedPolicy: () => true },
    resourceIndicators: {
      enabled: true,
      getResourceServerInfo: (_, audience) => ({ audience, scope: "notes", accessTokenFormat: "opaque" }),
    },
  },
});
listener.on("request", provider.callback());
console.log(`listening ${issuer}`);
