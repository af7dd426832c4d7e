"""The methods that CTranslate2 also offers as functions, with the model for their first argument."""

from tolka.ctranslate2._generator import Generator
from tolka.ctranslate2._model import batches_of
from tolka.ctranslate2._translator import Translator

translator_translate_iterable = Translator.translate_iterable
translator_score_iterable = Translator.score_iterable
translator_generate_tokens = Translator.generate_tokens
generator_generate_iterable = Generator.generate_iterable
generator_score_iterable = Generator.score_iterable
generator_generate_tokens = Generator.generate_tokens
generator_async_generate_tokens = Generator.async_generate_tokens
_batch_iterator = batches_of
