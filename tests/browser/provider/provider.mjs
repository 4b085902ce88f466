// A real OpenID Connect provider for the browser tests. scripts/oidc-provider starts it.
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";

// Read each time, so that a test can change or remove someone.
const people = () => JSON.parse(readFileSync(process.argv[2]));

const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
// Another site than 127.0.0.1, as far as the browser's cookies go.
const issuer = `http://localhost:${server.address().port}`;
const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });

const provider = new Provider(issuer, {
  clients: [{
    client_id: "hldsearch",
    client_secret: "a secret: 100%+",
    // Only such a client may come back to any port of loopback.
    application_type: "native",
    redirect_uris: ["http://127.0.0.1/oidc/callback/"],
    grant_types: ["authorization_code", "refresh_token"],
  }],
  jwks: { keys: [privateKey.export({ format: "jwk" })] },
  cookies: { keys: [randomUUID()] },
  scopes: ["openid", "offline_access", "notes:write"],
  claims: { profile: ["preferred_username"], email: ["email", "email_verified"], groups: ["groups"] },
  findAccount: (_, sub) => people()[sub] && { accountId: sub, claims: () => ({ sub, ...people()[sub] }) },
  extraTokenClaims: (_, token) => people()[token.accountId],
  rotateRefreshToken: true,
  // The built-in pages load fonts from another host.
  renderError: (context, error) => { context.body = error; },
  features: {
    devInteractions: { enabled: false },
    registration: { enabled: true },
    introspection: { enabled: true },
    resourceIndicators: {
      getResourceServerInfo: (_, audience) => ({ audience, scope: "notes:write", accessTokenFormat: process.argv[3] ?? "jwt" }),
    },
  },
});

async function signInAndConsent(request, response) {
  const { params } = await provider.interactionDetails(request, response);
  if (request.method === "GET") {
    response.setHeader("Content-Type", "text/html");
    return response.end('<form method="post"><label>Subject <input name="sub"></label><button>Allow</button></form>');
  }
  const accountId = new URLSearchParams(await text(request)).get("sub");
  if (!people()[accountId]) return provider.interactionFinished(request, response, { error: "access_denied" });
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  if (params.resource) grant.addResourceScope(params.resource, params.scope);
  return provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
}

const protocol = provider.callback();
server.on("request", (request, response) => (request.url.startsWith("/interaction/") ? signInAndConsent : protocol)(request, response));
console.log(issuer);
