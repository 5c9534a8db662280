"""Files in, a Report out. No Django, no Celery, and no engine in this process.

from compiler_core.pipeline import diagnose
report = diagnose(Path("model.pb"))
"""

from compiler_core import compat

compat.install()
