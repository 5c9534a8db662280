"""The settings that GRAPHTRIAGE_OIDC_ISSUER adds.

django-allauth handles the protocol, but none of its pages are served.
"""

import environ

_env = environ.Env()

OIDC_APPS = [
    "allauth",
    "allauth.account",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
]
OIDC_MIDDLEWARE = ["allauth.account.middleware.AccountMiddleware"]

ACCOUNT_ADAPTER = "app.accounts.oidc.Accounts"
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_UNIQUE_EMAIL = False
SOCIALACCOUNT_ADAPTER = "app.accounts.oidc.Identities"
SOCIALACCOUNT_PROVIDERS = {
    "openid_connect": {
        "APP": {
            "provider_id": "team",
            "client_id": _env.str("GRAPHTRIAGE_OIDC_CLIENT_ID"),
            "secret": _env.str("GRAPHTRIAGE_OIDC_CLIENT_SECRET"),
            "settings": {
                "server_url": _env.str("GRAPHTRIAGE_OIDC_ISSUER").rstrip("/"),
                "oauth_pkce_enabled": True,
            },
        }
    }
}
