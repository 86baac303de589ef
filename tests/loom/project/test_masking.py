import pytest

from loom.project.masking import Masker

mask = Masker([("DEPLOY_TOKEN", "plain words"), ("PWD", "/srv/shop"), ("EDITOR", "neovim")])
KEY = "-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----"


@pytest.mark.parametrize(
    ("form", "secret"),
    [
        ("it printed {}.", "plain words"),
        ("API_KEY={} make", "abc"),
        ("AWS_SECRET_ACCESS_KEY={}; ls", "a/b+c"),
        ("export DB_PASSWORD='{}' && ls", "two words"),
        ("login --password {} --yes", "hunter2"),
        ("login --api-key={} x", "hunter2"),
        ('{{"access_token": "{}", "n": 1}}', "abc"),
        ('curl -d "{{\\"password\\":\\"{}\\"}}"', "abc"),
        ("password: {}", "hunter22"),
        ("My password is {}, so log in", "hunter22"),
        ("curl -H 'Authorization: Bearer {}' x", "abc.def-123"),
        ("curl -H 'Authorization: Basic {}' x", "dXNlcjpwdw=="),
        ("curl -H 'X-Api-Key: {}' x", "abcdef123"),
        ("curl -u me:{} x", "hunter2"),
        ("git clone https://{}@example.com/a.git", "me:p@ss"),
        ("https://example.com/?a=1&token={}&b=2", "abc"),
        ("use {} now", "ghp_" + "a1B2" * 9),
        ("use {} now", "sk-ant-api03-" + "a1B2" * 9),
        ("use {} now", "AKIA" + "A1B2" * 4),
        ("use {} now", "eyJhbGciOiJIUzI1NiJ9.eyJhIjoxfQ.c2ln"),
        (KEY, "TUlJRQ\nb3dJQg"),
    ],
)
def test_a_secret_is_masked_and_nothing_beside_it(form, secret):
    assert mask(form.format(secret)) == form.format("***") == mask(form.format("***"))


@pytest.mark.parametrize(
    "text",
    [
        "cd /srv/shop && neovim",
        "git show 7c44b90d2f1e4a6b8c0d9e7f5a3b1c2d4e6f8a0b",
        "KeyError: 'price'",
        "sorted(names, key=len)",
        "--- PASS: TestTotal (0.00s)",
        "FAILED tests/test_auth.py::test_token_expires - assert token == other",
        "TOKEN=$TOKEN run --token-file secrets.txt",
        "the token has expired",
        "the password is incorrect, and the token is 20 days old",
        "docker run -u 1000:1000 npm_config_registry",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert mask(text) == text
