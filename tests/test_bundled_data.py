"""The rules that make the bundled model's training records."""

import importlib

import pytest
from conftest import ROOT


@pytest.fixture
def derived(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    return importlib.import_module("derived_data")


def test_tokenized_news_is_restored_and_cnn_is_left_out(derived):
    tokenized = [
        "by .",
        "a reporter .",
        "the mayor of leeds did n't pay # 40 -lrb- in cash -rrb- .",
    ]
    articles = [
        {"document": tokenized, "summary": ["`` the mayor 's bill '' ."]},
        {"document": ["(CNN) Rain fell.", "It stopped."], "summary": ["Rain."]},
    ]
    known = ["the", "mayor", "of", "didn", "pay", "in", "cash", "bill"]
    assert list(derived.daily_mail(articles, {word: word for word in known})) == [
        {
            "document": ["The mayor of Leeds didn't pay £40 (in cash)."],
            "summary": ['"The mayor\'s bill".'],
        }
    ]
