"""One database's table, worst growth first."""

GROWTH = 2


def show(database, by_scale):
    names = list(dict.fromkeys(name for timings in by_scale.values() for name in timings))
    rows = {name: [timings.get(name) for timings in by_scale.values()] for name in names}
    whole = [name for name in names if rows[name][0].log_size]
    rest = sorted((name for name in names if name not in whole), key=lambda name: -_growth(rows[name]))

    print(f"\n{database}: milliseconds (queries)\n{''.join(f'{scale}x'.rjust(14) for scale in by_scale)}      growth")
    for name in rest:
        print(f"{''.join(map(_cell, rows[name]))}{_growth(rows[name]):11.1f}x  {name}")
    print("Proportional by nature, with events in the log per second at the largest size timed:")
    for name in whole:
        last = [timing for timing in rows[name] if timing][-1]
        print(f"{''.join(map(_cell, rows[name]))}{1000 * last.log_size / last.ms:10,.0f}/s  {name}")
    print(f"{sum(_growth(rows[name]) > GROWTH for name in rest)} of {len(rest)} grew more than {GROWTH}x.", flush=True)


def _growth(timings):
    return timings[-1].ms / timings[0].ms


def _cell(timing):
    if timing is None:
        return "-".rjust(8).ljust(14)
    return f"{timing.ms:8.1f} {'' if timing.queries is None else f'({timing.queries})'}".ljust(14)
