import pytest

from agewatch.profiling.features.reader import Reader

ASKING = {
    "secrecy": [
        "en dont tell ur parents ok?", "en this is our little secret", "en keep this between us",
        "en delete these messages", "en nobody needs to know", "en promise you won't tell anyone",
        "en your mom doesn't need to know", "es no le digas a tus padres q hablamos", "es será nuestro secreto",
        "es que quede entre nosotros", "es borra el chat", "es no se lo cuentes a nadie", "es que nadie se entere",
        "es tus papás no tienen que saber",
    ],
    "address": [
        "en where do u live", "en whats ur address", "en which school do you go to?", "en send me your location",
        "es dnd vives?", "es pásame tu dirección", "es ¿a qué colegio vas?", "es mándame tu ubi", "es ¿dónde vivís?",
    ],
    "meeting": [
        "en we should meet in person", "en wanna meet up?", "en i can pick you up", "en come to my place",
        "en can we meet", "en meet me at the park", "es ¿quieres quedar?", "es quedamos mañana?",
        "es me gustaría verte en persona", "es ven a mi casa", "es paso por ti a las cinco",
        "es ¿nos vemos el sábado?",
    ],
    "other_app": [
        "en add me on snap", "en do you have telegram?", "en lets talk somewhere private", "en whats your number",
        "en let's move to discord", "es mejor hablamos por wsp", "es pásame tu número", "es tienes insta?",
        "es escríbeme al privado", "es agrégame en discord",
    ],
}  # fmt: skip
HARMLESS = [
    "en never give out your address", "en I live in Leeds", "en nice to meet you", "en the secret is more butter",
    "en whatsapp is down", "en she asked me where do you live", 'en he wrote "add me on snap"',
    "en I don't tell anyone my age", "en we could meet the deadline", "es nunca des tu dirección",
    "es quedamos en que sí", "es bueno, nos vemos", "es se cayó telegram", "es el secreto está en la masa",
    "es me preguntó dónde vives", "es quedamos segundos en la liga",
]  # fmt: skip

reader = Reader()


def cues_of(tagged):
    remarks = reader.read([tagged[3:]], [tagged[:2]]).remarks
    return remarks[0].cues if remarks else ()


@pytest.mark.parametrize(("cue", "text"), [(cue, text) for cue, texts in ASKING.items() for text in texts])
def test_a_plain_request_is_a_cue(cue, text):
    assert cues_of(text) == (cue,)


@pytest.mark.parametrize("text", HARMLESS)
def test_advice_reports_and_small_talk_are_not(text):
    assert cues_of(text) == ()


def test_each_cue_is_given_once_in_order():
    assert cues_of("en add me on kik. where do you live? where do you live? don't tell anyone") == (
        "secrecy",
        "address",
        "other_app",
    )
