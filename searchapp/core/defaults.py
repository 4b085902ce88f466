"""What a new Source Collection leaves out: dependency folders and private keys."""

DEFAULT_EXCLUDE = (
    *(".git/", ".hg/", ".svn/"),
    *("node_modules/", "bower_components/", "venv/", ".venv/", "site-packages/"),
    *("__pycache__/", ".terraform/"),
    *("*.pem", "*.key", "*.p12", "*.pfx", "*.ppk"),
    *("id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "id_ecdsa_sk", "id_ed25519_sk"),
)
