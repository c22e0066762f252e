import duckdb
import pandas as pd
import pytest

import rulecraft as rc


@pytest.fixture(params=["memory", "database"])
def held(request):
    """Runs a test twice: it gives a table as a frame, and then as a table in DuckDB."""
    with duckdb.connect() as connection:

        def hold(columns):
            frame = pd.DataFrame(columns)
            if request.param == "memory":
                return frame
            connection.execute("CREATE OR REPLACE TABLE held AS FROM frame")
            return rc.database_table(connection, "held")

        yield hold
