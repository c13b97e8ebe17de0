from .api import assert_bound as assert_bound
from .api import assert_lemma as assert_lemma
from .api import assert_rate as assert_rate
from .api import check_assumptions as check_assumptions
from .api import check_bound as check_bound
from .api import check_lemma as check_lemma
from .api import check_rate as check_rate
from .api import check_study as check_study
