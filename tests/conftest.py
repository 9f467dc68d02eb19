from hypothesis import settings

from plugin.process import set_up_process

set_up_process()
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
