"""Settings come from the environment, and then from the file .env in the current folder."""

import logging
from functools import cache
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict, SettingsError

from . import PACKAGE
from .defaults import DEFAULTS
from .errors import SetupError


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_file=".env", env_file_encoding="utf-8-sig", env_ignore_empty=True, extra="ignore", protected_namespaces=()
    )

    @classmethod
    def load(cls) -> Self:
        """Raises SetupError, which names each variable that is missing or wrong, and never its value."""
        try:
            return cls()
        except ValidationError as error:
            problems = (f"{str(each['loc'][0]).upper()}: {each['msg']}" for each in error.errors())
            raise SetupError(f"Set these in the environment or in .env. {'; '.join(problems)}.") from None
        except SettingsError as error:
            raise SetupError(f"{error}. Write a list or a value as JSON, as .env.example shows.") from None
        except UnicodeError:
            raise SetupError("The file .env is not UTF-8 text. Save it as that.") from None


def _entries(text: object) -> object:
    """Commas part them, and the brackets and quotes of JSON do no harm."""
    return [each.strip("[]\"' ").rstrip("/") for each in text.split(",")] if isinstance(text, str) else text


class Service(Settings):
    """How the program runs. .env.example says what each one means."""

    model_config = SettingsConfigDict(validate_assignment=True)

    database_url: str = Field(default=f"sqlite:///{PACKAGE}.db", repr=False)
    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65535)
    workers: PositiveInt = 1
    cors_origins: Annotated[list[str], NoDecode, BeforeValidator(_entries)] = []
    max_body_bytes: PositiveInt = 1_000_000
    max_upload_bytes: PositiveInt = 20_000_000
    max_queued_events: PositiveInt = 1000
    token_hours: PositiveFloat = 24
    max_failed_logins: PositiveInt = 10
    failed_login_minutes: PositiveFloat = 15
    run_jobs: bool = True
    jobs_time_zone: ZoneInfo | None = None
    log_level: Annotated[Literal["DEBUG", "INFO", "WARNING", "ERROR"], BeforeValidator(str.upper)] = "INFO"

    def model_post_init(self, _: object) -> None:
        for name in DEFAULTS.keys() - self.model_fields_set:
            setattr(self, name, DEFAULTS[name])


@cache
def service() -> Service:
    return Service.load()


def start_logging() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger(PACKAGE).setLevel(service().log_level)
