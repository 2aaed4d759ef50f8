"""The commands for whoever builds a plan: next and mark."""

import argparse

from planroom.cli.process import print_json, say
from planroom.errors import Exit
from planroom.outputs.working import Answer, mark_task, take_task
from planroom.runs.folders import find_run
from planroom.text import clean
from planroom.ui.terminal import make_console, print_markdown


def _print(answer: Answer, args: argparse.Namespace) -> int:
    if args.json:
        print_json(**answer.data)
    else:
        print_markdown(make_console(stderr=False), clean(answer.text))
    return Exit.DONE


def next_task(args: argparse.Namespace) -> int:
    return _print(take_task(find_run(args.run, "plan"), args.task, say), args)


def mark(args: argparse.Namespace) -> int:
    return _print(mark_task(find_run(args.run, "plan"), args.task, args.status, say), args)
