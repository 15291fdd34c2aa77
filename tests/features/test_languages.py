"""Texts in other languages get the multilingual model."""

import numpy as np
import pandas as pd
import pytest

from fewlabels import simulate
from fewlabels.data import load_dataset
from fewlabels.features import Featurizer

TOPICS = {
    "Abrechnung": "Rechnung Abbuchung Gutschrift Mahnung Lastschrift Zahlung Gebühr Überweisung Rate",
    "Lieferung": "Sendung Zustellung Lieferung Paketnummer Abholung Versandart Filiale Retoure Fracht Kiste",
    "Störung": "Fehlermeldung Anzeige Verbindung Installation Version Software Suche Webseite Datei App",
    "Vertrag": "Kündigung Laufzeit Verlängerung Frist Klausel Tarifänderung Option Karte Bindung Police",
    "Zugang": "Anmeldung Kennung Sperre Freigabe Geheimzahl Registrierung Berechtigung Sitzung Rolle PIN",
}
REQUESTS = [
    "ich habe eine Frage zu meiner {}.",
    "mit der {} stimmt seit Tagen etwas nicht.",
    "können Sie bitte die {} prüfen?",
    "wegen der {} habe ich schon zweimal angerufen.",
    "leider verstehe ich die {} nicht.",
]
GREETINGS = ["Guten Tag,", "Hallo,", "Sehr geehrte Damen und Herren,", "Liebes Team,"]
CLOSINGS = ["Vielen Dank!", "Mit freundlichen Grüßen", "Bitte melden Sie sich bald.", "Es ist dringend.", ""]


def german_tickets(n):
    """Each names two things of its topic, and one in three also names a thing of any topic."""
    random = np.random.default_rng(0)
    everything = " ".join(TOPICS.values()).split()

    def ticket(topic):
        things = [
            *random.choice(TOPICS[topic].split(), 2),
            *random.choice(everything, int(random.random() < 1 / 3)),
        ]
        requests = [random.choice(REQUESTS).format(thing) for thing in random.permutation(things)]
        return " ".join([random.choice(GREETINGS), *requests, random.choice(CLOSINGS)])

    topics = random.choice(list(TOPICS), n).tolist()
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 365, n), "D")
    columns = {
        "Datum": days.strftime("%d.%m.%Y"),
        "Kunde": [f"Firma {number}" for number in random.integers(0, 40, n)],
        "Text": [ticket(topic) for topic in topics],
    }
    return pd.DataFrame(columns), topics


def mean_accuracy(rows, topics, encoder):
    result = simulate(
        rows, topics, "auto", baseline=None, batch_size=20, rounds=5, repeats=2, encoder=encoder
    )
    return result.curves.query("labels > 0")["score"].mean()


def test_german_tickets_with_useless_columns_are_no_worse_than_their_words_alone(pretrained):
    pretrained("multilingual-int8")
    rows, topics = german_tickets(600)
    words_alone = mean_accuracy(rows[["Text"]], topics, "words")
    assert 0.4 < words_alone < 0.95  # there is room to be worse, and to be better
    assert mean_accuracy(rows, topics, None) > words_alone


ENGLISH = [
    *("my card has not arrived yet", "ok lar joking wif u oni", "REFUND NOT RECEIVED!!!", "too slow", "5"),
    *("@user thanks https://example.org/x", "Anna Kowalski asked about order #4411", "ERR_503 db timeout"),
]


@pytest.mark.parametrize(
    ("foreign", "name"),
    [
        ([], "english"),
        (["我的银行卡还没有收到"], "english"),
        (
            ["我的银行卡还没有收到", "Моя карта ещё не пришла", "Ma carte n'est pas arrivée"] * 3,
            "multilingual",
        ),
        (["Lieferung zu spät", "alles sehr gut", "Preis zu hoch"] * 100, "multilingual"),
    ],
)
def test_the_multilingual_model_is_chosen_and_announced_where_texts_need_it(foreign, name):
    encoder = Featurizer.fit(load_dataset(ENGLISH * 10 + foreign))
    assert encoder.name == name
    assert any("multilingual" in note and "480 MB" in note for note in encoder.plan()) == (name != "english")
