"""The marks that stand for a currency beside an amount."""

import re
import unicodedata
from collections.abc import Collection

_CODES = """AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BHD BIF BMD BND BOB BRL BSD BTC BTN BWP BYN BZD CAD
CDF CHF CLP CNY COP CRC CUP CVE CZK DJF DKK DOP DZD EGP ERN ETB EUR FJD GBP GEL GHS GMD GNF GTQ GYD HKD HNL HRK HTG HUF
IDR ILS INR IQD IRR ISK JMD JOD JPY KES KGS KHR KRW KWD KYD KZT LAK LBP LKR LRD LSL LYD MAD MDL MGA MKD MMK MNT MOP MRU
MUR MVR MWK MXN MYR MZN NAD NGN NIO NOK NPR NZD OMR PAB PEN PGK PHP PKR PLN PYG QAR RON RSD RUB RWF SAR SBD SCR SDG SEK
SGD SOS SRD SYP SZL THB TJS TMT TND TOP TRY TTD TWD TZS UAH UGX USD UYU UZS VES VND XAF XCD XOF XPF YER ZAR ZMW"""
_DOLLARS = "USD CAD AUD NZD SGD HKD TWD MXN ARS CLP COP BRL"
# The currencies that these marks may mean, and the marks.
_LOCAL = {
    _DOLLARS: "$ dollar dollars Dollar Dollars",
    "USD": "US$ $US U$S usd",
    "CAD": "C$ CA$ Can$",
    "AUD": "A$ AU$",
    "NZD": "NZ$",
    "HKD": "HK$",
    "SGD": "S$",
    "TWD": "NT$",
    "MXN": "MX$ Mex$",
    "BRL": "R$",
    "EUR": "€ euro euros Euro Euros EURO eur Eur",
    "GBP EGP": "£ gbp pounds Pounds",
    "JPY CNY": "¥",
    "JPY": "円 JP¥ yen Yen",
    "CNY": "元 RMB CN¥",
    "INR PKR LKR NPR": "Rs rs RS",
    "INR": "₹",
    "SEK NOK DKK ISK": "kr Kr",
    "CHF": "Fr SFr sFr",
    "PLN": "zł Zł zl",
    "CZK": "Kč",
    "HUF": "Ft",
    "RON MDL": "lei Lei",
    "BGN": "лв",
    "RSD": "din дин",
    "HRK": "kn",
    "RUB": "₽ руб р",
    "UAH": "₴ грн",
    "TRY": "₺ TL",
    "ZAR": "R",
    "IDR": "Rp",
    "MYR": "RM",
    "KES": "KSh Ksh",
    "PEN": "S/ S/.",
    "KRW": "₩ 원",
    "ILS": "₪",
    "NGN": "₦",
    "PHP": "₱",
    "THB": "฿",
    "VND": "₫ đ",
}
_ALSO_LOWER = "AUD BRL CAD CHF CNY CZK DKK HKD HUF INR JPY MXN NOK NZD PLN SEK SGD ZAR"  # others, as ALL, are words
_MEANINGS = {code: {code} for code in _CODES.split()} | {code.lower(): {code} for code in _ALSO_LOWER.split()}
_MEANINGS |= {mark: set(codes.split()) for codes, marks in _LOCAL.items() for mark in marks.split()}


def is_currency(mark: str) -> bool:
    return mark in _MEANINGS or (len(mark) == 1 and unicodedata.category(mark) == "Sc")


def header_currency(cell: str) -> tuple[str, str | None]:
    """`Amount (USD)` is `Amount`, in `USD`."""
    ending = re.fullmatch(r"(.+?)[\s_(\[]+([^\s_()\[\]]{1,3})[)\]]?\s*", cell)
    return (ending[1], ending[2]) if ending and ending[2] != "R" and is_currency(ending[2]) else (cell, None)


def are_one_currency(marks: Collection[str]) -> bool:
    """`$` and `USD` may be; `$` and `¥` cannot, and who writes `C$` beside `$` means another dollar."""
    if "$" in marks and any(re.fullmatch(r"(?!US)\w+\$", mark) for mark in marks):
        return False
    names = {mark.upper().removesuffix("S") for mark in marks if " " in mark}  # US Dollar is not Canadian Dollar
    last_words = (mark.rpartition(" ")[2] for mark in marks)
    meanings = (_MEANINGS.get(word) or _MEANINGS.get(word.upper(), {word.upper()}) for word in last_words)
    return not marks or (len(names) < 2 and bool(set.intersection(*meanings)))
