"""Takes one text through the stages, depth first: the compiled copy of `TextPass` and `Pipeline`.

A stage rewrites the text that it gets, cuts it, and hands each piece to the next stage. So no list of all
the words is ever built. The invariant is that what follows a cut depends on the piece alone. That is why the
word cache can stand right after the cut, and the later stages run only for a word that it lacks.
For GPT-2 and "a cat<|endoftext|> cat":

    added tokens    "a cat", the token 50256, " cat"
    split           "a", " cat"               " cat"
    cache           miss, miss                hit: 3797
    model           64, 3797

The exception is a stage that treats the start of a text differently, as `Metaspace` may. Until the pieces
have left the start behind, they go around the cache; `Work.placed` keeps track of that.
"""

from libc.stdlib cimport calloc, free

from tokfw._engine.cache cimport TAGS, CacheEntry, Key, home_of, key_of, promote, recall, remember, same
from tokfw._engine.edges cimport before_cut, before_edits
from tokfw._engine.matcher cimport Match, Matcher
from tokfw._engine.window cimport WINDOW, id_count, look_up_all, put_ids, recall_all, remember_all
from tokfw.kernel.base cimport DECLINED, Rewriter, Splitter, check_growth, check_size, put_token, refuse_growth
from tokfw.kernel.buffers cimport (
    Cursor, Ints, Span, as_str, character_start, put_bytes, put_int, reserve, seek,
)
from tokfw.kernel.vectors cimport prefetch

from tokfw import _growth

cdef size_t MAX_GROWTH = _growth.MAX_GROWTH, ALLOWANCE = _growth.ALLOWANCE

cdef enum:
    LONGEST_WORD = 128
    # A long piece that will be cut again seldom repeats.
    LONGEST_PIECE = 32
    TRACKED = 64


cdef class Stages:
    """`plans` is a list of `pipeline.Plan`. Those from `first_of_model` on make no new words."""

    def __cinit__(
        self, list plans, first_of_model, ModelKernel model not None, tokenize_in_python, cacheable
    ):
        self.owned, self.count, self.first_of_model = plans, len(plans), first_of_model
        self.model, self.tokenize_in_python = model, tokenize_in_python
        self.owned_sizes = model.token_sizes() or b""
        self.token_sizes, self.size_count = self.owned_sizes, len(self.owned_sizes)
        self.stages = <Stage*>calloc(self.count + 1, sizeof(Stage))
        if not self.stages:
            raise MemoryError
        cdef Stage* stage
        cdef size_t index, tag = 0
        for index, plan in reversed(list(enumerate(plans))):
            stage = self.stages + index
            stage.matcher = borrow(plan.matcher, Matcher)
            stage.cuts, stage.keeps_start = plan.cuts, plan.keeps_start
            for place in range(PLACES):
                stage.rewriters[place] = borrow(plan.rewriters[place], Rewriter)
                stage.splitters[place] = borrow(plan.splitters[place], Splitter)
                if plan.differs[place] and not self.placed[place]:
                    self.placed[place] = index + 1
            if cacheable and any(plan.splitters) and tag < TAGS:
                tag += 1
                stage.tag, stage.longest_cached = tag, LONGEST_WORD if tag == 1 else LONGEST_PIECE
            cacheable = cacheable and plan.compiled  # Python's stages are not promised to repeat themselves

    def __dealloc__(self):
        free(self.stages)

    cdef int read(self, Work* work, int place) except -1 nogil:
        """Appends the tokens of `work.text`."""
        work.first_place, work.placed, work.first_origin, work.missed = place, self.placed[place], 0, 0
        check_size(work.text.size)
        cdef size_t index, longest = MAX_GROWTH * work.text.size + ALLOWANCE
        for index in range(self.count):
            work.levels[index].edits.limit = longest + 1
        work.most_values = work.tokens.values.size + longest * (3 if work.tokens.tracking else 1)
        return self.run(work, 0, work.text.data, work.text.size) if work.text.size else 0

    cdef int run(self, Work* work, size_t index, const byte* text, size_t size) except -1 nogil:
        """Appends what the stages from `index` on make of a text. The tokens' edges count in that text."""
        cdef Ints* values = &work.tokens.values
        cdef size_t first = values.size
        if index == self.count:
            if not work.unfinished:
                self.tokenize(work, text, size)
        elif self.stages[index].matcher:
            self.match(work, index, text, size)
        else:
            self.apply(work, index, text, size)
        if work.tokens.tracking and index == self.first_of_model:
            if values.size == first:
                put_token(&work.tokens, NO_TOKEN, 0, size)
            values.data[first] |= NEW_WORD
        return 0

    cdef int apply(self, Work* work, size_t index, const byte* text, size_t size) except -1 nogil:
        cdef const Stage* stage = self.stages + index
        cdef Level* level = work.levels + index
        cdef size_t first = work.tokens.values.size
        cdef int place = INSIDE
        cdef bint unfinished = work.unfinished
        cdef Span last
        if index < work.placed and self.origin(work, index, 0) <= work.first_origin:
            place = work.first_place
        level.edits.changed, level.piece_start = False, 0
        if stage.rewriters[place]:
            level.edits.tracking = work.tokens.tracking or index + 1 < work.placed
            size = rewrite(<Rewriter>stage.rewriters[place], text, size, &level.edits, unfinished)
            if level.edits.changed:
                text = level.edits.text.data
        spend(&level.edits, size)
        if not size:
            return 0
        if stage.keeps_start and place != INSIDE and index + 1 < work.placed:
            work.first_origin = self.origin(work, index + 1, 0)
        if stage.splitters[place] and unfinished:
            level.spans.size = 0
            (<Splitter>stage.splitters[place]).split_start(text, size, &level.spans)
            if level.spans.size:
                level.spans.size -= 1
                last, work.unfinished = level.spans.data[level.spans.size], False
                self.words(work, index, text, stage.tag)
                work.unfinished = True
                self.piece(work, index, text, last.start, last.end, False)
        elif stage.splitters[place]:
            level.spans.size = 0
            (<Splitter>stage.splitters[place]).split(text, size, &level.spans)
            # A word that is all of one being remembered need not be remembered twice.
            self.words(work, index, text, stage.tag and not (work.missed and level.spans.size == 1))
        elif stage.cuts:
            self.piece(work, index, text, 0, size, False)
        else:
            self.run(work, index + 1, text, size)
        if work.tokens.tracking and level.edits.changed:
            undo_edits(&work.tokens.values, first, &level.edits)
        return 0

    cdef int match(self, Work* work, size_t index, const byte* text, size_t size) except -1 nogil:
        cdef Match match
        cdef size_t at = 0, done = 0
        cdef bint unfinished = work.unfinished
        cdef size_t settled = size
        if unfinished:
            settled = (<Matcher>self.stages[index].matcher).settled(text, size)
        work.levels[index].edits.changed = work.unfinished = False
        while (<Matcher>self.stages[index].matcher).find(text, at, size, &match) and match.start < settled:
            at = match.end
            if match.special and work.split_special:
                continue
            if work.veto and vetoed(self, work, index, &match):
                continue
            (<Matcher>self.stages[index].matcher).widen(text, done, size, &match)
            if done < match.start:
                self.piece(work, index, text, done, match.start, False)
            if unfinished and match.end == size:  # it may swallow more white space
                return 0
            if match.start < match.end:
                put_token(&work.tokens, match.id, match.start, match.end)
                if work.tokens.tracking:
                    work.tokens.values.data[work.tokens.values.size - 3] |= NEW_WORD
                    keep_text(work, work.tokens.values.size - 3, text, match.start, match.end)
            done = match.end
        work.unfinished = unfinished
        return self.piece(work, index, text, done, settled, False) if done < settled else 0

    cdef int words(self, Work* work, size_t index, const byte* text, bint cached) except -1 nogil:
        cdef const Spans* spans = &work.levels[index].spans
        cdef size_t i = 0
        while i < spans.size:
            if not cached or index + 1 < work.placed:
                self.piece(work, index, text, spans.data[i].start, spans.data[i].end, cached)
                i += 1
            elif work.tokens.tracking:
                i = self.tracked_words(work, index, text, i)
            else:
                i = self.cached_words(work, index, text, i)
        return 0

    cdef size_t tracked_words(self, Work* work, size_t index, const byte* text, size_t first) except 0 nogil:
        """`piece` for a few words, with a short cut for single tokens. Returns as `cached_words`."""
        cdef const Span* words = work.levels[index].spans.data + first
        cdef size_t i, count = min(work.levels[index].spans.size - first, <size_t>TRACKED)
        cdef Cache* cache = work.cache
        cdef Ints* values = &work.tokens.values
        cdef Key[TRACKED] keys
        cdef CacheEntry* entry
        cdef uint32_t* out
        for i in range(count):
            keys[i] = key_of(text + words[i].start, words[i].end - words[i].start, self.stages[index].tag)
            prefetch(cache.entries + home_of(keys[i], cache.bits))
        for i in range(count):
            entry = cache.entries + home_of(keys[i], cache.bits)
            if (same(entry.key, keys[i]) or promote(entry, keys[i])) and entry.count == 3:
                reserve(values, 3)
                out, values.size = values.data + values.size, values.size + 3
                out[0] = entry.values[0]
                out[1] = before_cut(entry.values[1], words[i].start)
                out[2] = before_cut(entry.values[2], words[i].start)
            else:
                self.piece(work, index, text, words[i].start, words[i].end, True)
        return first + count

    cdef size_t cached_words(self, Work* work, size_t index, const byte* text, size_t first) except 0 nogil:
        """`piece` for a window of words. Returns the index of the word after them."""
        cdef Level* level = work.levels + index
        if not level.window:
            level.window = <Window*>calloc(1, sizeof(Window))
            if not level.window:
                raise MemoryError
        cdef Window* window = level.window
        cdef const Span* words = level.spans.data + first
        cdef size_t count = min(level.spans.size - first, <size_t>WINDOW)
        cdef Ints* ids = &work.tokens.values
        look_up_all(window, work.cache, text, words, count, self.stages[index].tag)
        recall_all(window, work.cache, text, words)
        if window.miss_count:
            ids[0], window.side = window.side, ids[0]  # the later stages write to `side` meanwhile
            self.resolve_misses(work, index, text)
            ids[0], window.side = window.side, ids[0]
            remember_all(window, work.cache, text, self.stages[index].longest_cached)
        cdef size_t total = id_count(window)
        if ids.size + total > work.most_values:
            refuse_growth()
        put_ids(window, total, ids)
        return first + count

    cdef int resolve_misses(self, Work* work, size_t index, const byte* text) except -1 nogil:
        cdef Window* window = work.levels[index].window
        cdef size_t i = 0
        cdef bint is_short
        cdef Span word
        window.bounds[0] = work.tokens.values.size
        while i < window.miss_count:
            if index + 1 == self.count:
                i += self.model.tokenize_many(
                    text, window.misses + i, window.miss_count - i, &work.tokens, window.bounds + i + 1
                )
                if i == window.miss_count:
                    break
                work.tokens.values.size = window.bounds[i]
            word = window.misses[i]
            is_short = word.end - word.start <= self.stages[index].longest_cached
            work.missed += is_short
            self.run(work, index + 1, text + word.start, word.end - word.start)
            work.missed -= is_short
            i += 1
            window.bounds[i] = work.tokens.values.size
        return 0

    cdef int piece(
        self, Work* work, size_t index, const byte* text, size_t start, size_t end, bint cached
    ) except -1 nogil:
        """Hands a piece that this stage has cut out to the next."""
        cdef Ints* values = &work.tokens.values
        cdef size_t i, first = values.size, size = end - start
        work.levels[index].piece_start = start
        if index + 1 < work.placed and self.origin(work, index + 1, 0) > work.first_origin:
            work.placed = 0  # this piece is inside, and so are all that follow
        if cached and index + 1 >= work.placed:
            through_cache(self, work, index, text + start, size)
        else:
            self.run(work, index + 1, text + start, size)
        if work.tokens.tracking:
            for i in range(first, values.size, 3):
                values.data[i + 1] = before_cut(values.data[i + 1], start)
                values.data[i + 2] = before_cut(values.data[i + 2], start)
        return 0

    cdef size_t origin(self, Work* work, size_t index, uint32_t edge) noexcept nogil:
        """Where the character at an edge of the text that a stage gets starts in the original."""
        return character_start(work.text.data, original_edge(self, work, index, edge) >> 1)

    cdef int tokenize(self, Work* work, const byte* word, size_t size) except -1 nogil:
        cdef Ints* values = &work.tokens.values
        cdef size_t i, first = values.size
        if work.known_ids.size and put_known_tokens(self, work, size):
            return 0
        if self.model.tokenize(word, size, &work.tokens) == DECLINED:
            values.size = first
            with gil:
                self.ask_python(work, word, size)
        elif work.tokens.tracking:
            for i in range(first, values.size, 3):
                if values.data[i] & VERBATIM:
                    keep_text(work, i, word, values.data[i + 1] >> 1, (values.data[i + 2] >> 1) + 1)
        work.tokens.seed += 1
        return 0

    cdef int ask_python(self, Work* work, const byte* word, size_t size) except -1:
        cdef Cursor starts = Cursor(word, 0, 0), ends = Cursor(word, 0, 0)
        cdef Ints* values = &work.tokens.values
        cdef size_t at, edge
        for id_, start, end, text in self.tokenize_in_python(as_str(word, size), work.tokens.seed):
            put_int(values, id_)
            if not work.tokens.tracking:
                continue
            if text is not None:
                set_text(work, values.size - 1, text)
            at = seek(&starts, start)
            edge = 2 * at if at < size else 2 * size - 1
            put_int(values, edge)
            put_int(values, 2 * seek(&ends, end) - 1 if start < end else edge)
        return 0


cdef PyObject* borrow(kernel, kind) except? NULL:
    if kernel is not None and not isinstance(kernel, kind):
        raise TypeError(f"the kernel {kernel!r:.60} is not a {kind.__name__}")
    return NULL if kernel is None else <PyObject*>kernel


cdef inline Py_ssize_t rewrite(
    Rewriter rewriter, const byte* text, size_t size, Edits* edits, bint unfinished
) except -1 nogil:
    """Returns the size of the new text. That is in `edits` if anything changed."""
    edits.source = text
    edits.done = edits.text.size = edits.old.size = edits.new.size = 0
    if unfinished:
        size = rewriter.rewrite_start(text, size, edits)
    else:
        rewriter.rewrite(text, size, edits)
    if edits.changed and edits.done < size:
        put_bytes(&edits.text, text + edits.done, size - edits.done)
    return edits.text.size if edits.changed else size


cdef inline int spend(Edits* edits, size_t size) except -1 nogil:
    """The copy of `Budget`: a stage's limit holds for all the pieces of a text together."""
    check_growth(edits, size)
    if edits.limit:
        edits.limit -= size
    return 0


cdef int through_cache(
    Stages stages, Work* work, size_t index, const byte* word, size_t size
) except -1 nogil:
    cdef Ints* values = &work.tokens.values
    cdef size_t first = values.size, texts_kept = work.texts_kept
    if size > stages.stages[index].longest_cached:
        return stages.run(work, index + 1, word, size)
    cdef Key key = key_of(word, size, stages.stages[index].tag)
    if recall(work.cache, key, word, size, values):
        return refuse_growth() if values.size > work.most_values else 0
    reserve(values, 0)  # `remember` reads from it, even for a word that has no tokens
    # Offsets are mostly wanted for a text whose ids were just read. They spare the model a second search.
    cdef bint looks_for_ids = work.tokens.tracking and stages.size_count and not work.known_ids.size
    if looks_for_ids:
        recall(work.ids_cache, key, word, size, &work.known_ids)
        work.known_from = first
    work.missed += 1
    stages.run(work, index + 1, word, size)
    work.missed -= 1
    if looks_for_ids:
        work.known_ids.size = 0
    if work.texts_kept == texts_kept:  # the cache has no room for a token's own text
        remember(work.cache, key, word, size, values.data + first, values.size - first)
    return 0


cdef int put_known_tokens(Stages stages, Work* work, size_t size) except -1 nogil:
    """Takes a word's tokens from the known ids, by their sizes. Returns False if one of them has no size."""
    cdef size_t first = work.tokens.values.size, at = 0, i
    cdef uint32_t id_
    # Later stages may have cut the cached word into several, whose first ones have their tokens already.
    for i in range((first - work.known_from) // 3, work.known_ids.size):
        id_ = work.known_ids.data[i]
        if id_ >= stages.size_count or not stages.token_sizes[id_]:
            break
        put_token(&work.tokens, id_, at, at + stages.token_sizes[id_])
        at += stages.token_sizes[id_]
        if at == size:
            return True
    work.tokens.values.size = first
    return False


cdef void undo_edits(Ints* values, size_t first, const Edits* edits) noexcept nogil:
    cdef size_t i, at_start = 0, at_end = 0
    for i in range(first, values.size, 3):
        values.data[i + 1] = before_edits(values.data[i + 1], edits, &at_start)
        values.data[i + 2] = before_edits(values.data[i + 2], edits, &at_end)


cdef uint32_t original_edge(Stages stages, Work* work, size_t index, uint32_t edge) noexcept nogil:
    cdef Level* level
    while index:
        index -= 1
        level = work.levels + index
        if stages.stages[index].cuts:
            edge = before_cut(edge, level.piece_start)
        if level.edits.changed:
            level.hint = min(level.hint, level.edits.new.size)
            edge = before_edits(edge, &level.edits, &level.hint)
    return before_cut(edge, 0)


cdef int vetoed(Stages stages, Work* work, size_t index, const Match* match) except -1 with gil:
    start = original_edge(stages, work, index, 2 * match.start)
    return bool((<object>work.veto)(match.id, start, original_edge(stages, work, index, 2 * match.end - 1)))


cdef int keep_text(Work* work, size_t index, const byte* text, size_t start, size_t end) except -1 with gil:
    return set_text(work, index, as_str(text + start, end - start))


cdef int set_text(Work* work, size_t index, text) except -1:
    (<dict>work.texts)[index] = text
    work.tokens.values.data[index] |= VERBATIM
    work.texts_kept += 1
    return 0
