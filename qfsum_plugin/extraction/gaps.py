"""Tells when a sentence leans on the one before it, and so misleads after any other."""

import re

from qfsum_plugin.text.words import normalize

_PERSON = r"(?:he|she|they|his|her|their|him|them)\b"
# "It is likely that..." and "This year" point at nothing in the text.
_THING = (
    r"(?:its\b|it\b(?!(?:['’]s| is| was| seems| appears| has been)(?: \w+){0,2} "
    r"(?:that|to|whether|how)\b)"
    r"|(?:this|these|that|those|such|both of)\b(?! (?:who|days|years?|months?|weeks?|weekend"
    r"|morning|evening|season|paper|study|report|article|work|document|guide|e-?mail"
    r"|message|letter|page|chapter|section|book|post|manual|talk|video)\b)"
    r"|the (?:former|latter)(?=,| (?:is|was|has|had|will)\b))"
)
_CONNECTIVE = (
    r"(?:but|yet|however|instead|nevertheless|otherwise|therefore|thus|hence|consequently"
    r"|as a result)\b"
)
# Words that may come before the subject without naming anyone.
_LEAD_IN = (
    r"(?:(?:and|so|then|later|now|yesterday|today|meanwhile|also|still|when|after|before|while"
    r"|although|if|because|since|as|once|(?:last|next) \w+|(?:in|on|by) \w+(?: \d+)?"
    r"|\w+ \w+ (?:later|earlier|ago)),? )"
)
_ENGLISH = re.compile(
    rf"^\W*(?i:{_LEAD_IN}{{0,2}}(?:{_PERSON}|{_THING})|{_CONNECTIVE})"
    # An object pronoun is never its clause's subject: "Police arrested him".
    rf"|^\W*\w+(?: [a-z]+){{0,4}} (?:him\b|her(?=[.,]| (?:in|on|at|for|to|of|with)\b))"
    rf"|^\W*(?:Police|Officials|Prosecutors|Witnesses|Friends) sa(?:y|id) (?:that )?{_PERSON}"
    r"|[,?!] ?[\"'”’]{1,2} (?:he|she|they) [a-z]+"
)
_CHINESE = re.compile(
    r"^\W*(?:但|然而|不[过過]|可是|因此|所以|于是|於是|否[则則]"
    r"|(?:[而随隨后後来來之当當时時目前今昨去上本天日年月周週据據悉对對为為由从從在同\d]{1,10},?)?"
    r"(?:他(?!人)|[她它该該]|此(?!外)|上述|前者|后者|後者|其(?![实實他它次])|[这這](?![几幾两兩][天年])))"
    # A pronoun this early has no room for a name before it, unless someone speaks of themself.
    r"|^\W*[^\W说說称稱示为為]{1,8}(?<![其吉])[他她]"
    r"|”,?[他她]"
)


def leans_back(unit: str) -> bool:
    text = normalize(unit)
    return bool(_ENGLISH.search(text) or (not text.isascii() and _CHINESE.search(text)))
