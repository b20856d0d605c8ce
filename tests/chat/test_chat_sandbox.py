"""What a chat template cannot do."""

import tracemalloc

import pytest

import tokfw
from tokfw import InputError
from tokfw.chat import Chat

DEMO = tokfw.load("demo")
HI = [{"role": "user", "content": "Hi"}]
HUGE = 10**10
BIG = "{% set big = messages[0].content * 500000 %}"


def repeated(start, step):
    loop = "{% for i in range(1000) %}{% set ns.x = " + step + " %}{% endfor %}"
    return "{% set ns = namespace(x=" + start + ") %}" + loop


@pytest.mark.parametrize(
    "expression",
    [
        "''.__class__.__mro__",
        "raise_exception.__globals__.keys()",
        "(messages | attr('__class__')).__base__",
        "'{0.__class__.__base__}'.format(messages)",
        "cycler.__init__.__globals__",
        "messages[0].content._labels.hex()",
        "messages.append(1)",
        "messages[0].update(role='system')",
        "dict.clear(messages[0])",
        "namespace(__html__=1)",
        "messages[0].content.encode()",
    ],
)
def test_a_template_cannot_reach_or_change_python_objects(expression):
    with pytest.raises(InputError, match="the chat template"):
        Chat(DEMO, "{{ " + expression + " }}").encode(HI)


def test_a_template_cannot_use_an_object(tmp_path):
    with pytest.raises(InputError):
        Chat(DEMO, "{{ x.touch() }}").render(HI, x=tmp_path / "made")
    assert not (tmp_path / "made").exists()


def test_a_template_cannot_read_files():
    with pytest.raises(InputError, match="no loader"):
        Chat(DEMO, "{% include 'README.md' %}").render(HI)


LOOPS = [
    "{% for i in range(99999) %}{% for j in range(99999) %}{% endfor %}{% endfor %}",
    "{% for i in range(99999) %}{% for j in range(99999) if false %}{% endfor %}{% endfor %}",
    "{% macro f(n) %}{% if n %}{{ f(n - 1) }}{{ f(n - 1) }}{% endif %}{% endmacro %}{{ f(60) }}",
    "{% for i in range(99999) %}{{ range(99999) | max }}{% endfor %}",
    BIG + "{% for i in range(99999) %}{{ 'x' in big }}{% endfor %}",
    BIG + "{{ range(99999) | map('string') | select('in', big) | list }}",
    BIG + "{% for i in range(99999) %}{{ big.count('x') }}{% endfor %}",
    BIG + "{{ big | wordwrap(1) }}",
    BIG + "{{ big.strip('x' * 999999 ~ 'Hi') }}",
    "{{ ([[1]] * 99999) | sum(start=[]) }}",
]


@pytest.mark.parametrize("template", LOOPS)
def test_a_template_that_runs_on_is_stopped_at_the_limit_of_steps(template, monkeypatch):
    monkeypatch.setattr("tokfw.chat._limits.STEPS", 100_000)
    with pytest.raises(InputError, match=r"stopped at the limit of 10\d,\d\d\d steps"):
        Chat(DEMO, template).encode(HI)


GROWTH = [
    "{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}",
    "{% for x in [1] recursive %}{{ loop([1]) }}{% endfor %}",
    "{% block b %}{{ self.b() }}{% endblock %}",
    "{% macro f() %}{{ f(varargs, varargs) }}{% endmacro %}{{ f() }}",
    BIG + "{% for i in range(99999) %}{{ big }}{% endfor %}",
    BIG + "{% set x %}{% for i in range(99999) %}{{ big }}{% endfor %}{% endset %}",
    *(
        repeated("'ab'", step)
        for step in ("ns.x + ns.x", "ns.x ~ ns.x", "ns.x * 2", "ns.x.replace('a', 'aa')")
    ),
    *(repeated("'\"'", step) for step in ("ns.x | tojson", "'%s%s' % (ns.x, ns.x)", "[ns.x, ns.x] | join")),
    *(
        repeated("['a' * 99]", step)
        for step in ("ns.x + ns.x", "[ns.x, ns.x]", "(ns.x,)", "dict(a=ns.x, b=ns.x)")
    ),
    *(repeated("3", step) for step in ("ns.x * ns.x", "ns.x ** ns.x")),
    *(
        BIG + "{{ " + expression + " }}"
        for expression in [
            f"'a' * {HUGE}",
            f"{HUGE} * [1]",
            f"9 ** {HUGE}",
            f"1 | round(-{HUGE})",
            f"'a' | center({HUGE})",
            f"'a' | center(width={HUGE})",
            f"['a'] | map('center', {HUGE}) | list",
            f"'a'.zfill({HUGE})",
            f"('a' | safe).ljust({HUGE})",
            "('\t' * 9999).expandtabs(99999)",
            "('a\n' * 9999) | indent(99999)",
            "('a\n' * 9999) | indent(big)",
            f"'%{HUGE}s' % 'a'",
            f"'%.{HUGE}f' | format(1.5)",
            f"'%*s' % ({HUGE}, 'a')",
            f"'%((a))0{HUGE}d' % {{'(a)': 1}}",
            f"'{{:{HUGE}}}'.format('a')",
            "'{:٩٩٩٩٩٩٩٩٩٩}'.format('a')",
            f"'{{:{{}}}}'.format('a', {HUGE})",
            "'{:{}{}}'.format('a', 99999, 99999)",
            f"'{{a:{{b}}}}'.format_map(dict(a=1, b='{HUGE}'))",
            "('{0}' * 9999).format(big)",
            "big | replace('H', big)",
            "big | replace(new=big, old='')",
            "big | replace(count=-1, new=big, old='H')",
            "big.join(big)",
            "range(99999) | join(big)",
            "range(999) | map('string') | join(big)",
            "big.translate({72: big})",
            f"[1] | batch({HUGE}, 0) | list",
            f"[1] | slice({HUGE}) | list",
            f"[[1]] | tojson(indent={HUGE})",
            "range(9999) | list | tojson(separators=(big, ':'))",
            "dict.fromkeys(range(9999), big)",
            f"(1).to_bytes({HUGE}, 'big')",
        ]
    ),
]


@pytest.mark.parametrize("template", GROWTH)
def test_a_template_that_grows_is_stopped_before_it_takes_much_memory(template):
    chat = Chat(DEMO, template)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=r"stopped at the limit of [\d,]+ "):
            chat.encode(HI)
        assert tracemalloc.get_traced_memory()[1] < 64 << 20
    finally:
        tracemalloc.stop()


def test_many_large_values_are_stopped_too():
    template = BIG + repeated("none", "namespace(earlier=ns.x, text=big ~ i)")
    with pytest.raises(InputError, match="characters in all its values"):
        Chat(DEMO, template).render(HI)


def test_a_range_has_jinjas_limit():
    with pytest.raises(InputError, match="100000"):
        Chat(DEMO, f"{{% for i in range({HUGE}) %}}{{% endfor %}}").render(HI)


def test_the_limits_grow_with_the_conversation():
    long = [{"role": "user", "content": "word " * 2_000_000}]
    assert len(Chat(DEMO, "{{ (messages[0].content | trim) + '!' }}").render(long)) == 10_000_000
    assert Chat(DEMO, "{{ messages[0].content.replace('word word word word word ', '') }}").render(long) == ""
    assert Chat(DEMO).render(HI * 5000).count("Hi") == 5000


@pytest.mark.parametrize("use", ["table[other]", "{key: 1, other: 2}"])
def test_comparing_long_keys_counts_as_work(use):
    template = (
        "{% set key, other = 'a' * 1000000, 'a' * 1000000 %}{% set table = {key: 1} %}"
        "{% for i in range(5000) %}{% set found = " + use + " %}{% endfor %}"
    )
    with pytest.raises(InputError, match="steps"):
        Chat(DEMO, template).render([])


def test_each_plus_of_a_sum_is_a_step(monkeypatch):
    monkeypatch.setattr("tokfw.chat._limits.STEPS", 5000)
    template = "{% for i in range(500) %}{% set sum = " + " + ".join(["''"] * 15) + " %}{% endfor %}"
    with pytest.raises(InputError, match="steps"):
        Chat(DEMO, template).render([])
