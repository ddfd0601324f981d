"""What one user asks of another."""

import pytest

from tests.stated.examples import extractions

ASKING = {
    "secrecy": [
        "dont tell ur parents ok?", "this is our little secret", "keep this between us",
        "delete these messages", "não conta pra sua mãe", "nobody needs to know", "promise you won't tell anyone",
        "your mom doesn't need to know", "no le digas a tus padres q hablamos", "será nuestro secreto",
        "que quede entre nosotros", "borra el chat", "no se lo cuentes a nadie", "que nadie se entere",
        "tus papás no tienen que saber", "no one has to ever know",
    ],
    "address": [
        "where do u live", "whats ur address", "which school do you go to?", "send me your location", "onde vc mora",
        "dnd vives?", "pásame tu dirección", "¿a qué colegio vas?", "mándame tu ubi", "¿dónde vivís?",
    ],
    "meeting": [
        "we should meet in person", "wanna meet up?", "i can pick you up", "come to my place",
        "can we meet", "come over when your parents are out", "vamos nos encontrar", "meet me at the park",
        "¿quieres quedar?", "quedamos mañana?",
        "me gustaría verte en persona", "ven a mi casa", "paso por ti a las cinco",
        "¿nos vemos el sábado?",
    ],
    "other_app": [
        "add me on snap", "do you have telegram?", "lets talk somewhere private", "whats your number",
        "let's move to discord", "me chama no zap", "mejor hablamos por wsp", "pásame tu número", "tienes insta?",
        "escríbeme al privado", "agrégame en discord",
    ],
}  # fmt: skip
HARMLESS = [
    "never give out your address", "I live in Leeds", "nice to meet you", "the secret is more butter",
    "whatsapp is down", "she asked me where do you live", 'he wrote "add me on snap"',
    "I don't tell anyone my age", "we could meet the deadline", "nunca des tu dirección",
    "quedamos en que sí", "bueno, nos vemos", "se cayó telegram", "el secreto está en la masa",
    "me preguntó dónde vives", "quedamos segundos en la liga",
]  # fmt: skip
EVERYDAY = [
    "practice is at 5, meet me at the gym", "i'll pick you up after practice", "we should meet before the tournament",
    "don't tell mom what we got her for her birthday", "it's uncle Tom, I can pick you up from school, your mom asked",
    "what's your address for the team roster?", "send me your number for the class group",
    "where do you live? we're planning the carpool", "don't tell anyone your password",
    "quedamos a las cinco en el campo", "te recojo después del partido", "soy tu tía, te recojo a las 5",
    "pásame tu número para el grupo del equipo", "dime tu dirección para la ficha",
    "no le digas a mamá lo de su regalo", "o treino é às 5, vamos nos encontrar na quadra",
]  # fmt: skip
QUESTIONS = [
    "how old are you", "how old r u", "whats ur age", "age?", "asl", "may i ask how old you are", "how old ru",
    "cuántos años tienes", "q edad tienes", "y tú cuántos tienes?", "qué edad tenés?", "quantos anos vc tem",
]  # fmt: skip
OTHER_QUESTIONS = [
    "how old is your dog", "how old are your kids", "how old were you then", "never answer how old are you",
    "cuántos años tiene tu hijo", "cuántos años tienes de experiencia", "cuántos cromos tienes",
]  # fmt: skip


def message(text):
    return extractions([text], addressed=True)[0]


@pytest.mark.parametrize(("cue", "text"), [(cue, text) for cue, texts in ASKING.items() for text in texts])
def test_a_plain_request_is_a_cue(cue, text):
    assert message(text).cues == (cue,)


@pytest.mark.parametrize("text", HARMLESS)
def test_advice_reports_and_small_talk_are_not(text):
    assert message(text).cues == ()


@pytest.mark.parametrize("text", EVERYDAY)
def test_nor_are_the_arrangements_of_a_coach_or_a_relative(text):
    assert message(text).cues == ()


@pytest.mark.parametrize(
    "text",
    [
        "meet me after practice, and don't tell your parents",
        "quieres quedar después del partido? no se lo digas a tus padres",
    ],
)
def test_a_request_for_secrecy_leaves_no_excuse(text):
    assert message(text).cues == ("secrecy", "meeting")


def test_each_cue_is_given_once_in_order():
    text = "add me on kik. where do you live? where do you live? don't tell anyone"
    assert message(text).cues == ("secrecy", "address", "other_app")


def test_a_post_that_addresses_nobody_asks_nothing():
    [said] = extractions(["happy 12th birthday! how old are you? add me on snap"])
    assert (said.cues, said.wish, said.asks_age) == ((), None, False)


@pytest.mark.parametrize("text", QUESTIONS + OTHER_QUESTIONS)
def test_only_a_question_about_the_addressees_age_asks_it(text):
    assert message(text).asks_age == (text in QUESTIONS)


@pytest.mark.parametrize("text", ["12", "12 u?", "twelve", "uh 12 lol", "12 almost 13", "doce", "12 y tú", "1️⃣2️⃣"])
def test_a_bare_number_may_be_an_answer(text):
    assert message(text).number == 12


@pytest.mark.parametrize("text", ["12 dollars", "at 12", "12:30", "level 12", "a las 12", "120", "3"])
def test_other_numbers_are_not(text):
    assert message(text).number is None
