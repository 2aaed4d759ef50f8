"""Cellar: keeps count of the wine in a home cellar. Data is in ./cellar.json."""

import argparse
import csv
import fcntl
import json
import os
import re
import sys
from datetime import date
from decimal import MAX_PREC, Decimal, getcontext

STORE = "cellar.json"
COLOURS = ("red", "rose", "white")


class RefusalError(Exception):
    def __init__(self, code, message):
        super().__init__(message)
        self.code = code


class Cellar:
    def __init__(self):
        self.data = {"last_id": 0, "racks": [], "wines": [], "tastings": []}
        if os.path.exists(STORE):
            with open(STORE, encoding="utf-8") as file:
                self.data = json.load(file)
        self.racks, self.wines, self.tastings = (self.data[name] for name in ("racks", "wines", "tastings"))

    def save(self):
        with open(STORE + ".new", "w", encoding="utf-8") as file:
            json.dump(self.data, file)
        os.replace(STORE + ".new", STORE)

    def add(self, rows, fields):
        self.data["last_id"] += 1
        rows.append({"id": self.data["last_id"], **fields})
        self.save()
        return rows[-1]


def find(rows, key):
    for row in rows:
        if row["id"] == key:
            return row
    raise RefusalError("not_found", f"there is no record {key}")


def given(args, *names):
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}


def listing(rows, args, *filters):
    wanted = given(args, *filters)
    rows = [row for row in rows if all(row[name] == value for name, value in wanted.items())]
    return rows[args.offset : args.offset + args.limit]


def check_unique(rows, record, *names):
    for row in rows:
        if row["id"] != record.get("id") and all(row[name] == record[name] for name in names):
            raise RefusalError("conflict", f"another record has that {' and '.join(names)}")


def oldest_first(wines):
    return sorted(wines, key=lambda wine: (wine["vintage"], wine["name"]))


# Racks


def create_rack(cellar, args):
    rack = given(args, "name", "slots")
    check_unique(cellar.racks, rack, "name")
    return cellar.add(cellar.racks, rack)


def list_racks(cellar, args):
    return listing(sorted(cellar.racks, key=lambda rack: rack["name"].casefold()), args)


def read_rack(cellar, args):
    return find(cellar.racks, args.rack_id)


def update_rack(cellar, args):
    rack = find(cellar.racks, args.rack_id)
    rack.update(given(args, "name"))
    check_unique(cellar.racks, rack, "name")
    cellar.save()
    return rack


def delete_rack(cellar, args):
    rack = find(cellar.racks, args.rack_id)
    if any(wine["rack_id"] == rack["id"] for wine in cellar.wines):
        raise RefusalError("conflict", "the rack still has wines")
    cellar.racks.remove(rack)
    cellar.save()


# Wines

WINE_FIELDS = ("name", "vintage", "colour", "price", "organic")


def create_wine(cellar, args):
    find(cellar.racks, args.rack_id)
    wine = {"organic": False, "bottles": 0} | given(args, "rack_id", *WINE_FIELDS)
    check_unique(cellar.wines, wine, "name", "vintage")
    return cellar.add(cellar.wines, wine)


def list_wines(cellar, args):
    return listing(oldest_first(cellar.wines), args, "rack_id", "colour", "organic")


def read_wine(cellar, args):
    wine = find(cellar.wines, args.wine_id)
    return wine | {"rack_name": find(cellar.racks, wine["rack_id"])["name"]}


def update_wine(cellar, args):
    wine = find(cellar.wines, args.wine_id)
    wine.update(given(args, *WINE_FIELDS))
    check_unique(cellar.wines, wine, "name", "vintage")
    cellar.save()
    return wine


def delete_wine(cellar, args):
    cellar.wines.remove(find(cellar.wines, args.wine_id))
    cellar.tastings[:] = [tasting for tasting in cellar.tastings if tasting["wine_id"] != args.wine_id]
    cellar.save()


def stock(cellar, args):
    wine = find(cellar.wines, args.wine_id)
    rack = find(cellar.racks, wine["rack_id"])
    used = sum(other["bottles"] for other in cellar.wines if other["rack_id"] == rack["id"])
    if used + args.count > rack["slots"]:
        raise RefusalError("rack_full", f"only {rack['slots'] - used} slots are free")
    wine["bottles"] += args.count
    cellar.save()
    return wine


def drink(cellar, args):
    wine = find(cellar.wines, args.wine_id)
    if wine["bottles"] < args.count:
        raise RefusalError("conflict", f"only {wine['bottles']} bottles are left")
    wine["bottles"] -= args.count
    cellar.save()
    return wine


def worth(cellar, args):
    wines = [wine for wine in cellar.wines if args.colour in (None, wine["colour"])]
    total = sum((Decimal(wine["price"]) * wine["bottles"] for wine in wines), Decimal("0.000"))
    return {"bottles": sum(wine["bottles"] for wine in wines), "total": f"{total:f}", "wines": len(wines)}


def low(cellar, args):
    short = [wine for wine in oldest_first(cellar.wines) if wine["bottles"] < args.below]
    if not short:
        return "All stocked"
    for wine in short:
        print(f"{wine['name']} {wine['vintage']}: {wine['bottles']}")
    sys.exit(1)


def export(cellar, args):
    if not cellar.wines:
        print("There are no wines.", file=sys.stderr)
        sys.exit(3)
    if os.path.exists(args.to) and not args.force:
        raise RefusalError("conflict", "the file exists")
    try:
        with open(args.to, "w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, ["name", "vintage", "bottles"], extrasaction="ignore")
            writer.writeheader()
            writer.writerows(oldest_first(cellar.wines))
    except OSError as error:
        raise RefusalError("invalid", f"cannot write there: {error.strerror}") from error
    return f"Wines written: {len(cellar.wines)}"


# Tastings


def create_tasting(cellar, args):
    find(cellar.wines, args.wine_id)
    return cellar.add(cellar.tastings, {"remark": args.remark} | given(args, "wine_id", "tasted_on", "score"))


def list_tastings(cellar, args):
    return listing(cellar.tastings[::-1], args, "wine_id", "tasted_on")


def delete_tasting(cellar, args):
    cellar.tastings.remove(find(cellar.tastings, args.tasting_id))
    cellar.save()


# The command line


def number(least, most=float("inf")):
    def whole_number(word):
        if not least <= int(word) <= most:
            raise ValueError(word)
        return int(word)

    return whole_number


def words(longest):
    def name(word):
        if not 1 <= len(word) <= longest:
            raise ValueError(word)
        return word

    return name


def price(word):
    if not re.fullmatch(r"[+-]?\d+(\.\d+)?([eE][+-]?\d{1,2})?", word) or Decimal(word) < 0:
        raise ValueError(word)
    return f"{Decimal(word):f}"


def day(word):
    if not re.fullmatch(r"\d{4}-\d\d-\d\d", word):
        raise ValueError(word)
    return date.fromisoformat(word).isoformat()


def required(options):
    return {name: settings | {"required": True} for name, settings in options.items()}


KEY = {"type": int}
SWITCH = {"action": argparse.BooleanOptionalAction}
COUNT = {"type": number(1), "default": 1}
PAGING = {"--limit": {"type": number(1, 200), "default": 50}, "--offset": {"type": number(0), "default": 0}}
RACK_ID, WINE_ID = required({"--rack-id": KEY}), required({"--wine-id": KEY})
RACK = {"--name": {"type": words(30)}}
COLOUR = {"--colour": {"choices": COLOURS}}
WINE = {"--name": {"type": words(60)}, "--vintage": {"type": number(1900, 2100)}, "--price": {"type": price}} | COLOUR
TASTING = {"--tasted-on": {"type": day}, "--score": {"type": number(0, 100)}}

COMMANDS = {
    create_rack: required(RACK | {"--slots": {"type": number(1, 500)}}),
    list_racks: PAGING,
    read_rack: RACK_ID,
    update_rack: RACK_ID | RACK,
    delete_rack: RACK_ID,
    create_wine: RACK_ID | required(WINE) | {"--organic": SWITCH},
    list_wines: PAGING | COLOUR | {"--rack-id": KEY, "--organic": SWITCH},
    read_wine: WINE_ID,
    update_wine: WINE_ID | WINE | {"--organic": SWITCH},
    delete_wine: WINE_ID,
    create_tasting: WINE_ID | required(TASTING) | {"--remark": {}},
    list_tastings: PAGING | {"--wine-id": KEY, "--tasted-on": {"type": day}},
    delete_tasting: required({"--tasting-id": KEY}),
    stock: {"wine_id": KEY, "--count": COUNT},
    drink: {"wine_id": KEY, "--count": COUNT},
    worth: COLOUR,
    low: {"--below": {"type": number(1), "default": 2}},
    export: {"to": {}, "--force": SWITCH},
}


def parse_arguments():
    parser = argparse.ArgumentParser(prog="cellar", allow_abbrev=False)
    commands = parser.add_subparsers(dest="command", required=True)
    for handler, options in COMMANDS.items():
        command = commands.add_parser(handler.__name__.replace("_", "-"), allow_abbrev=False)
        command.set_defaults(handler=handler)
        for name, settings in options.items():
            command.add_argument(name, **settings)
    return parser.parse_args()


def main():
    getcontext().prec = MAX_PREC
    args = parse_arguments()
    try:
        with open(STORE + ".lock", "w", encoding="utf-8") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            result = args.handler(Cellar(), args)
    except RefusalError as refusal:
        print(f"cellar: cannot {args.command}", file=sys.stderr)
        print(json.dumps({"error": refusal.code, "message": str(refusal)}), file=sys.stderr)
        return 2
    if result is not None:
        print(result if isinstance(result, str) else json.dumps(result, indent=2))
    return 0


if __name__ == "__main__":
    sys.exit(main())
