"""A chart of grouped horizontal bars, as SVG."""

COLOURS = ["#0b6bcb", "#e08a1e", "#8a8f98"]
WIDTH, LEFT, LONGEST, TOP, BAR, GAP = 720, 110, 550, 70, 14, 14


def bar_chart(title, series, groups):
    """`groups` maps each label to a value for each of the series."""
    scale = LONGEST / max(max(values) for values in groups.values())
    pitch = BAR * len(series) + GAP
    height = TOP + pitch * len(groups)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" '
        'font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{LEFT}" y="24" font-size="15" font-weight="bold">{title}</text>',
    ]
    for i, name in enumerate(series):
        parts.append(f'<rect x="{LEFT + 160 * i}" y="39" width="12" height="12" fill="{COLOURS[i]}"/>')
        parts.append(f'<text x="{LEFT + 160 * i + 17}" y="50">{name}</text>')
    for row, (label, values) in enumerate(groups.items()):
        top = TOP + row * pitch
        parts.append(f'<text x="{LEFT - 8}" y="{top + pitch // 2 - 4}" text-anchor="end">{label}</text>')
        for i, value in enumerate(values):
            y, length = top + i * BAR, value * scale
            parts.append(
                f'<rect x="{LEFT}" y="{y}" width="{length:.1f}" height="{BAR - 2}" fill="{COLOURS[i]}"/>'
            )
            parts.append(f'<text x="{LEFT + length + 5:.1f}" y="{y + 10}">{value:.{value < 10:d}f}</text>')
    return "\n".join([*parts, "</svg>\n"])
