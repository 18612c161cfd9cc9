from datetime import UTC, datetime, timedelta

from storage.database import Database
from storage.notes import add_note, list_notes, withdraw_note

TEN, HOUR = datetime(2026, 3, 2, 10, tzinfo=UTC), timedelta(hours=1)


def test_notes_are_kept_once_in_order_of_their_time_until_they_are_withdrawn(tmp_path):
    with Database(tmp_path) as database:
        oil = add_note(database, "a", TEN, "new oil", "Kim")
        assert add_note(database, "a", TEN, "new oil", "Kim") == oil
        earlier = add_note(database, "a", TEN - HOUR, "금형 교체", "")
        add_note(database, "b", TEN, "new oil", "Kim")
    with Database(tmp_path) as database:
        assert list_notes(database, "a") == [earlier, oil]
        assert (list_notes(database, "a", since=TEN), list_notes(database, "a", until=TEN)) == ([oil], [earlier])
        withdraw_note(database, oil, "Lee")
        withdraw_note(database, oil, "Lee")
        assert list_notes(database, "a") == [earlier]
        assert add_note(database, "a", TEN, "new oil", "Kim").id > oil.id
