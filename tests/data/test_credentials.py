from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jupyter_planner.data import credentials
from jupyter_planner.data.credentials import (
    MARK,
    find_secrets,
    is_credential_file,
    redact,
    redact_json,
    remember,
)

# Keys are put together here so that no scanner takes this file for a leak.
RANDOM = "Zq8x" + "W3vK9mT2" * 5
PEM = "-----BEGIN RSA PRIVATE KEY-----"

LEAKS = [
    *((f"key: {prefix}{RANDOM}.", RANDOM) for prefix in ("sk-", "sk-proj-", "ghp_", "hf_", "AIza")),
    ("AKIA" + "Q7" * 8, "Q7Q7"),
    (f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}", RANDOM),
    ("postgresql+psycopg://ann:hunter2@db/sales", "hunter2"),
    ("redis://:p@ss:word@db:6379", "word"),
    ("Server=db;Uid=ann;Pwd=hunter;", "hunter"),
    ("jdbc:mysql://db/x?user=ann&password=hunter", "hunter"),
    ("host=db password=hunter22x user=ann", "hunter22x"),
    ("'host=db user=ann password=hunter'", "hunter"),
    (f"https://store.example/c?sv=1&sig={RANDOM}%3D", RANDOM),
    (f"curl -H 'Authorization: Bearer {RANDOM}'", RANDOM),
    ('{"Authorization": "Basic YW5uOmh1bnRlcg=="}', "YW5u"),
    (f"{PEM}\n{RANDOM}\nabc=\n-----END RSA PRIVATE KEY-----", "abc="),
    (f'"{PEM}\\n{RANDOM}\\n{RANDOM}', RANDOM),
    ('password = "two words"', "words"),
    ("connect(user='ann', passwd='hunter')", "hunter"),
    ('{"db_password": "hunter"}', "hunter"),
    ('{\\"password\\": \\"hunter\\"}', "hunter"),
    ('os.environ["PGPASSWORD"] = "hunter"', "hunter"),
    ('.option("password", "hunter")', "hunter"),
    (f"api_key='{RANDOM}'", RANDOM),
    (f"AWS_SECRET_ACCESS_KEY={RANDOM}", RANDOM),
    (f"İİİ token: {RANDOM}", RANDOM),
]
ORDINARY = [
    'df.sort_values(key="species")',
    'token = "the"',
    'pad_token = "<|endoftext|>"',
    'tokenizer = "bert-base-uncased-v2"',
    "create(max_tokens=1000, api_key=api_key)",
    'connect(password=os.environ["DB_PASSWORD"])',
    "connect(user=user, password=password)",
    "connect(\n    password=db_password_2\n)",
    "def connect(password=None, token: str = ''):",
    'password = getpass("Password: ") or input("Again: ")',
    'print("password:", len(x), "chars")',
    'f"postgresql://{user}:{password}@{host}/db"',
    'f"Server=x;Pwd={pwd};"',
    '{"Authorization": f"Bearer {token}"}',
    '"mysql://%s:%s@%s" % parts',
    'df[df.password == "x"]',
    'df[["user", "password", "email"]]',
    'df.rename(columns={"token": "word", "password": "password"})',
    'df.astype({"password": "string"})',
    'api_key = "OPENAI_API_KEY"',
    "http://localhost:8888/tree?user=a@b.c",
    "task-force-2024-quarterly-report-final sk-learn-pipeline-for-churn",
    "the bearer of bad news has basic understanding",
    "password: str\npassword    object",
    f'text.startswith("{PEM}")',
]


@pytest.mark.parametrize(("text", "secret"), LEAKS)
def test_credentials_are_redacted_once(text, secret):
    result = redact(text)
    assert secret not in result
    assert MARK in result
    assert find_secrets(result) == []


@pytest.mark.parametrize("code", ORDINARY)
def test_ordinary_code_is_unchanged(code):
    assert redact(code) == code


def test_the_environment_is_read_at_call_time(monkeypatch):
    assert redact("x plum/tree 7 y") == "x plum/tree 7 y"
    monkeypatch.setenv("SHOP_PASSWORD", "plum/tree 7")
    assert redact("x plum/tree 7 y plum%2Ftree%207") == f"x {MARK} y {MARK}"
    (secret,) = find_secrets("x plum/tree 7")
    assert (secret.start, secret.end, secret.variable) == (2, 13, "SHOP_PASSWORD")


def test_the_password_of_a_url_in_the_environment_is_redacted_alone(monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgresql://ann:plum-tree-7@db/x")
    assert redact("it is plum-tree-7") == f"it is {MARK}"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PWD", "/home/ann/project"),
        ("OLDPWD", "/home/ann/project"),
        ("TOKENIZERS_PARALLELISM", "disabled-now"),
        ("SSH_AUTH_SOCK", "/tmp/agent.1234"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/keys/robot.json"),
        ("POSTGRES_PASSWORD", "postgres"),
        ("PARTITION_KEY", "customer_id"),
    ],
)
def test_ordinary_variables_are_no_secrets(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert redact(f"it is {value}") == f"it is {value}"


def test_remembered_values_are_redacted_but_stand_ins_are_not(monkeypatch):
    monkeypatch.setattr(credentials.known, "_remembered", set())
    for secret in ("plum-tree-7", "ollama", "", "x"):
        remember(secret)
    assert redact("ollama x plum-tree-7") == f"ollama x {MARK}"


def test_nested_values_are_redacted_and_images_are_kept():
    image = f"AAAA/AIza{RANDOM}"
    value = {"data": [{"image/png": image, "text/plain": [image]}], "password": "hunter", "n": 1}
    assert redact_json(value) == {
        "data": [{"image/png": image, "text/plain": [f"AAAA/{MARK}"]}],
        "password": MARK,
        "n": 1,
    }


PIECES = [*(text for text, _ in LEAKS), *ORDINARY, MARK, *"\"'=:;@ \n\\", "password", "://a:"]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_redacting_twice_changes_nothing(text):
    assert redact(redact(text)) == redact(text)


@pytest.mark.parametrize(
    "unit", ["a", "://a:", "eyJ", "token=", "key ", PEM, "sk-", "hf_", "  password  \n"]
)
def test_long_repetitive_text_is_handled(unit):
    text = unit * (200_000 // len(unit))
    assert redact(text) == text


def test_credential_files_are_told_from_data():
    secret = [".env", ".env.local", "a/.ssh/config", "id_rsa", "k.PEM", "secrets.toml", ".netrc"]
    plain = [".env.example", "tokens.csv", "secret_santa.csv", "keys.py", "environment.yml"]
    assert [name for name in secret + plain if is_credential_file(Path(name))] == secret
