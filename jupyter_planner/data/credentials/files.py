"""Files that hold credentials, told by their name or folder."""

from __future__ import annotations

import re
from pathlib import Path

_CREDENTIAL_FOLDERS = {
    *(".ssh", ".aws", ".azure", ".gnupg", ".kube", ".docker", ".kaggle", ".git", ".secrets"),
    *(".snowflake", ".snowsql", ".dbt"),
}
_CREDENTIAL_FILE = re.compile(
    r"""\.env(\..*|rc)? | .*\.env | \.renviron | [._]netrc | \.?pgpass(\.conf)? | \.my\.cnf
    | \.(pypirc|npmrc|git-credentials|htpasswd|databrickscfg|boto|s3cfg|vault-token)
    | id_(rsa|dsa|ecdsa|ed25519)(_\w+)? | .*\.(pem|key|p8|p12|pfx|ppk|jks|keystore|keytab|kdbx)
    | .*\.(tfstate|tfvars) | kubeconfig | kaggle\.json | \.?token(\.(json|txt|pickle))?
    | (.*[._-])?(secrets?|credentials?|passwords?|api[_-]?keys?)(\.(json|ya?ml|toml|ini|cfg|txt))?
    | secrets?\.py | (.*_)?(credentials|accesskeys)\.csv | notebook_secret | jupyter_cookie_secret
    | (client_secret|service[_-]?account).*\.json | (kernel|jpserver)-[0-9a-f-]+\.json""",
    re.VERBOSE,
)


def is_credential_file(path: Path) -> bool:
    """Whether the file's name or folder says that it holds credentials."""
    name = path.name.lower()
    if name.endswith((".example", ".sample", ".template")):
        return False
    folders = {part.lower() for part in path.parts}
    in_store = folders & _CREDENTIAL_FOLDERS or (
        ".config" in folders and folders & {"gcloud", "gh"}
    )
    return bool(in_store or _CREDENTIAL_FILE.fullmatch(name))
