from pljax import _progress


def test_a_log_line_gives_the_time_left_only_once_it_is_known(monkeypatch, capsys):
    monkeypatch.setattr(_progress, "_SECONDS_BETWEEN_LINES", 0)
    with _progress.shown() as advance:
        for epoch in (1, 2, 3):
            advance(epoch / 4, f"epoch {epoch}")
    first, _, third = capsys.readouterr().err.splitlines()
    assert first == "25%  epoch 1"
    assert third.startswith("75%, ")
    assert third.endswith(" left  epoch 3")
