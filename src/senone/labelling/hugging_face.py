"""Loads a teacher from the Hugging Face hub, or from a folder."""

import transformers

from senone.base.files import PathLike
from senone.errors import SenoneError
from senone.labelling.ctc import CtcTeacher
from senone.labelling.teacher import Teacher
from senone.labelling.whisper import WhisperTeacher


def load_teacher(
    name: str,
    lm: PathLike | None,
    grammar: PathLike | None,
    language: str | None,
    encoding: str | None,
) -> Teacher:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        # A model's own code is never run.
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        if config.model_type != "whisper":
            return CtcTeacher(name, lm, grammar, language, encoding)
        if lm or grammar:
            raise SenoneError(
                f"{name}: Whisper writes its own text, so --lm and --grammar cannot guide it. "
                "Leave them out, or use a CTC model such as wav2vec2."
            )
        return WhisperTeacher(name, language)
    except (OSError, ValueError) as error:
        raise SenoneError(
            f"{name}: neither a senone model nor a Hugging Face CTC or Whisper model that can be "
            f"loaded ({str(error).splitlines()[0]}). Check the name."
        ) from None
