"""Every section of an experiment turns bad input into one message: the setting, its value and the mend."""

import reprlib
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, ValidationError

from adaptnet.errors import InputError, suggest


class Settings(BaseModel):
    """A section of the experiment file.

    A field's validator raises ValueError with only the mend, since the setting and its value are added here.
    A check that spans fields raises InputError with the whole message.
    """

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, arbitrary_types_allowed=True, defer_build=True
    )
    section: ClassVar[str] = ""

    def __init__(self, /, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise self._explain(error) from None

    @classmethod
    def _explain(cls, failure: ValidationError) -> InputError:
        # A misspelt key also makes the right one missing, so it goes first.
        error = min(failure.errors(), key=lambda error: error["type"] != "extra_forbidden")
        cause = error.get("ctx", {}).get("error")
        if isinstance(cause, InputError):
            return cause
        key = str(error["loc"][0]) if error["loc"] else ""
        setting = ".".join(filter(None, [cls.section, key]))
        if error["type"] == "extra_forbidden":
            return InputError(f"{setting} is not a setting. {suggest(key, cls.model_fields)}")
        if error["type"] == "missing":
            return InputError(f"{setting} is missing. Add it to the experiment.")
        mend = str(cause or error["msg"]).replace("Input should", "it should").rstrip(".")
        return InputError(f"{setting} = {reprlib.repr(error['input'])}: {mend}.")
