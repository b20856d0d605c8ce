/* All that depends on the processor or on the C compiler.
 *
 * Each function has a portable version, which defines it, one for AVX2 and one for NEON. The choice is made
 * at run time, and TOKFW_PORTABLE=1 chooses the portable ones. All may read 64 bytes past the end of their input.
 */
#ifndef TOKFW_VECTORS_H
#define TOKFW_VECTORS_H

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* Compiler intrinsics */

#if defined(__GNUC__)
#define tokfw_likely(condition) __builtin_expect(!!(condition), 1)
/* Without the empty statement, gcc drops a function that only prefetches. */
#define tokfw_prefetch(address) do { __builtin_prefetch(address); __asm__ volatile(""); } while (0)
#define tokfw_lowest_bit(bits) __builtin_ctzll(bits)
#define tokfw_highest_bit(bits) (63 - __builtin_clzll(bits))
#define tokfw_read_shared(address) __atomic_load_n(address, __ATOMIC_ACQUIRE)
#define tokfw_write_shared(address, value) __atomic_store_n(address, value, __ATOMIC_RELEASE)
#else
#define tokfw_likely(condition) (condition)
#define tokfw_prefetch(address) ((void)0)
#define tokfw_read_shared(address) (*(volatile uint32_t *)(address))
#define tokfw_write_shared(address, value) (*(volatile uint32_t *)(address) = (value))
static inline int tokfw_lowest_bit(uint64_t bits) {
    int i = 0;
    while (!(bits >> i & 1)) i++;
    return i;
}
static inline int tokfw_highest_bit(uint64_t bits) {
    int i = 63;
    while (!(bits >> i)) i--;
    return i;
}
#endif

/* Eight bytes, with the first as the lowest. */
static inline uint64_t tokfw_load(const uint8_t *data) {
    uint64_t value;
    memcpy(&value, data, 8);
#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    value = __builtin_bswap64(value);
#endif
    return value;
}

/* For 0 to 15, the masks that keep that many bytes of two such loads. */
#define LOW(n) ((n) < 8 ? (1ULL << 8 * ((n) & 7)) - 1 : ~0ULL)
#define MASKS(n) {LOW(n), (n) < 8 ? 0 : LOW((n) & 7)}
#define FOUR(n) MASKS(n), MASKS(n + 1), MASKS(n + 2), MASKS(n + 3)
static const uint64_t tokfw_first_bytes[16][2] = {FOUR(0), FOUR(4), FOUR(8), FOUR(12)};
#undef LOW
#undef MASKS
#undef FOUR

/* The portable functions */

/* Byte b is a member if bit (b >> 4 & 7) of rows[b >> 7][b & 15] is set, which suits a byte shuffle. */
typedef struct {
    uint8_t rows[2][16];
} tokfw_ByteSet;

static inline void tokfw_add_byte(tokfw_ByteSet *set, uint8_t b) {
    set->rows[b >> 7][b & 15] |= (uint8_t)(1 << (b >> 4 & 7));
}

static inline int tokfw_has_byte(const tokfw_ByteSet *set, uint8_t b) {
    return set->rows[b >> 7][b & 15] >> (b >> 4 & 7) & 1;
}

static inline size_t portable_find_byte(const tokfw_ByteSet *set, const uint8_t *text, size_t at, size_t size) {
    while (at < size && !tokfw_has_byte(set, text[at])) at++;
    return at < size ? at : size;
}

/* Bit i of each mask describes byte i of 64. `odd` holds what is not ASCII, and controls but white space. */
typedef struct {
    uint64_t letter, upper, digit, white, space, newline, apostrophe, slash, odd;
} tokfw_Masks;

static inline uint32_t portable_lowest(const uint32_t *values, size_t count) {
    uint32_t lowest = UINT32_MAX;
    for (size_t i = 0; i < count; i++) lowest = values[i] < lowest ? values[i] : lowest;
    return lowest;
}

static inline size_t portable_copy_ascii(uint8_t *out, const uint16_t *text, size_t count) {
    size_t i = 0;
    for (; i < count && text[i] < 0x80; i++) out[i] = (uint8_t)text[i];
    return i;
}

static inline int tokfw_wants_portable(void) {
    const char *portable = getenv("TOKFW_PORTABLE");
    return portable && portable[0] == '1';
}

#if defined(__GNUC__) && defined(__x86_64__)

/* Their twins for AVX2 */

#include <immintrin.h>
#define AVX2 __attribute__((target("avx2"), unused))
#define LOAD(address) _mm256_loadu_si256((const __m256i *)(address))
#define ALL(byte) _mm256_set1_epi8((char)(byte))

static int tokfw_has_vectors;

__attribute__((constructor)) static void tokfw_choose_vectors(void) {
    __builtin_cpu_init();
    tokfw_has_vectors = __builtin_cpu_supports("avx2") && !tokfw_wants_portable();
}

AVX2 static size_t avx2_find_byte(const tokfw_ByteSet *set, const uint8_t *text, size_t at, size_t size) {
    const __m256i low = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)set->rows[0]));
    const __m256i high = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)set->rows[1]));
    const __m256i bits = _mm256_set1_epi64x((long long)0x8040201008040201ULL);
    for (; at < size; at += 32) {
        __m256i bytes = LOAD(text + at); /* a shuffle gives 0 where the index has its top bit */
        __m256i row = _mm256_shuffle_epi8(low, bytes) | _mm256_shuffle_epi8(high, bytes ^ ALL(0x80));
        __m256i bit = _mm256_shuffle_epi8(bits, _mm256_srli_epi16(bytes, 4) & ALL(7));
        uint32_t found = (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(row & bit, bit));
        if (found) {
            at += (size_t)__builtin_ctz(found);
            break;
        }
    }
    return at < size ? at : size;
}

AVX2 static inline uint64_t avx2_tops(__m256i a, __m256i b) {
    return (uint32_t)_mm256_movemask_epi8(a) | (uint64_t)(uint32_t)_mm256_movemask_epi8(b) << 32;
}

AVX2 static inline uint64_t avx2_equal(__m256i a, __m256i b, char byte) {
    return avx2_tops(_mm256_cmpeq_epi8(a, ALL(byte)), _mm256_cmpeq_epi8(b, ALL(byte)));
}

AVX2 static inline uint64_t avx2_between(__m256i a, __m256i b, int first, int last) {
    const __m256i shift = ALL(0x80 - first), bound = ALL(0x80 + last - first + 1); /* compares are signed */
    return avx2_tops(
        _mm256_cmpgt_epi8(bound, _mm256_add_epi8(a, shift)), _mm256_cmpgt_epi8(bound, _mm256_add_epi8(b, shift))
    );
}

AVX2 static void avx2_classify(const uint8_t *text, tokfw_Masks *masks) {
    const __m256i a = LOAD(text), b = LOAD(text + 32);
    masks->upper = avx2_between(a, b, 'A', 'Z');
    masks->letter = masks->upper | avx2_between(a, b, 'a', 'z');
    masks->digit = avx2_between(a, b, '0', '9');
    masks->space = avx2_equal(a, b, ' ');
    masks->white = masks->space | avx2_between(a, b, '\t', '\r');
    masks->newline = avx2_equal(a, b, '\n') | avx2_equal(a, b, '\r');
    masks->apostrophe = avx2_equal(a, b, '\'');
    masks->slash = avx2_equal(a, b, '/');
    masks->odd = ~(masks->white | avx2_between(a, b, '!', '~'));
}

AVX2 static uint32_t avx2_lowest(const uint32_t *values, size_t count) {
    __m256i lowest = LOAD(values);
    for (size_t i = 8; i < count; i += 8) lowest = _mm256_min_epu32(lowest, LOAD(values + i));
    __m128i half = _mm_min_epu32(_mm256_castsi256_si128(lowest), _mm256_extracti128_si256(lowest, 1));
    half = _mm_min_epu32(half, _mm_shuffle_epi32(half, 0x4E));
    return (uint32_t)_mm_cvtsi128_si32(_mm_min_epu32(half, _mm_shuffle_epi32(half, 0xB1)));
}

AVX2 static size_t avx2_copy_ascii(uint8_t *out, const uint16_t *text, size_t count) {
    size_t i = 0;
    for (; i + 16 <= count; i += 16) {
        __m256i units = LOAD(text + i);
        __m256i narrow = _mm256_cmpeq_epi16(units & _mm256_set1_epi16(-0x80), _mm256_setzero_si256());
        uint32_t wide = ~(uint32_t)_mm256_movemask_epi8(narrow);
        __m128i bytes = _mm_packus_epi16(_mm256_castsi256_si128(units), _mm256_extracti128_si256(units, 1));
        _mm_storeu_si128((__m128i *)(out + i), bytes);
        if (wide) return i + (size_t)__builtin_ctz(wide) / 2;
    }
    return i + portable_copy_ascii(out + i, text + i, count - i);
}

#undef AVX2
#undef LOAD
#undef ALL
#define TOKFW_CHOOSE(name, ...) (tokfw_has_vectors ? avx2_##name(__VA_ARGS__) : portable_##name(__VA_ARGS__))
#define tokfw_classify(text, masks) (tokfw_has_vectors && (avx2_classify(text, masks), 1))

#elif defined(__GNUC__) && defined(__aarch64__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__

/* Their twins for NEON, which every 64-bit Arm processor has */

#include <arm_neon.h>
#define ALL(byte) vdupq_n_u8((uint8_t)(byte))

static int tokfw_has_vectors;

__attribute__((constructor)) static void tokfw_choose_vectors(void) {
    tokfw_has_vectors = !tokfw_wants_portable();
}

/* NEON cannot gather one bit from each byte. Narrowing gives four bits for each byte of a comparison. */
static inline uint64_t neon_nibbles(uint8x16_t flags) {
    return vget_lane_u64(vreinterpret_u64_u8(vshrn_n_u16(vreinterpretq_u16_u8(flags), 4)), 0);
}

static inline size_t neon_find_byte(const tokfw_ByteSet *set, const uint8_t *text, size_t at, size_t size) {
    const uint8x16x2_t rows = {{vld1q_u8(set->rows[0]), vld1q_u8(set->rows[1])}};
    const uint8x16_t bits = vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201ULL));
    for (; at < size; at += 16) {
        uint8x16_t bytes = vld1q_u8(text + at);
        /* The two rows are one table of 32 bytes, and a byte's top bit picks the half. */
        uint8x16_t row = vqtbl2q_u8(rows, vsliq_n_u8(bytes, vshrq_n_u8(bytes, 7), 4));
        uint64_t found = neon_nibbles(vtstq_u8(row, vqtbl1q_u8(bits, vshrq_n_u8(bytes, 4))));
        if (found) {
            at += (size_t)__builtin_ctzll(found) / 4;
            break;
        }
    }
    return at < size ? at : size;
}

/* One bit for each of 64 comparisons. vld4q_u8 has dealt the bytes out in turn, so that lane i of the four
 * vectors stands for bytes 4i to 4i + 3. Shifts gather those in one nibble, and narrowing joins the nibbles. */
static inline uint64_t neon_mask(uint8x16_t a, uint8x16_t b, uint8x16_t c, uint8x16_t d) {
    uint8x16_t nibbles = vsriq_n_u8(vsriq_n_u8(d, c, 1), vsriq_n_u8(b, a, 1), 2);
    return neon_nibbles(vsriq_n_u8(nibbles, nibbles, 4));
}

static inline uint64_t neon_between(uint8x16x4_t bytes, int first, int last) {
#define WITHIN(i) vcleq_u8(vsubq_u8(bytes.val[i], ALL(first)), ALL(last - first))
    return neon_mask(WITHIN(0), WITHIN(1), WITHIN(2), WITHIN(3));
#undef WITHIN
}

static inline void neon_classify(const uint8_t *text, tokfw_Masks *masks) {
    const uint8x16x4_t bytes = vld4q_u8(text);
    masks->upper = neon_between(bytes, 'A', 'Z');
    masks->letter = masks->upper | neon_between(bytes, 'a', 'z');
    masks->digit = neon_between(bytes, '0', '9');
    masks->space = neon_between(bytes, ' ', ' ');
    masks->white = masks->space | neon_between(bytes, '\t', '\r');
    masks->newline = neon_between(bytes, '\n', '\n') | neon_between(bytes, '\r', '\r');
    masks->apostrophe = neon_between(bytes, '\'', '\'');
    masks->slash = neon_between(bytes, '/', '/');
    masks->odd = ~(masks->white | neon_between(bytes, '!', '~'));
}

static inline uint32_t neon_lowest(const uint32_t *values, size_t count) {
    uint32x4_t lowest = vdupq_n_u32(UINT32_MAX);
    for (size_t i = 0; i < count; i += 8) {
        lowest = vminq_u32(lowest, vminq_u32(vld1q_u32(values + i), vld1q_u32(values + i + 4)));
    }
    return vminvq_u32(lowest);
}

static inline size_t neon_copy_ascii(uint8_t *out, const uint16_t *text, size_t count) {
    size_t i = 0;
    for (; i + 16 <= count; i += 16) {
        /* Narrowing saturates, so whatever is not ASCII becomes a byte with its top bit. */
        uint8x16_t bytes = vcombine_u8(vqmovn_u16(vld1q_u16(text + i)), vqmovn_u16(vld1q_u16(text + i + 8)));
        uint64_t wide = neon_nibbles(vtstq_u8(bytes, ALL(0x80)));
        vst1q_u8(out + i, bytes);
        if (wide) return i + (size_t)__builtin_ctzll(wide) / 4;
    }
    return i + portable_copy_ascii(out + i, text + i, count - i);
}

#undef ALL
#define TOKFW_CHOOSE(name, ...) (tokfw_has_vectors ? neon_##name(__VA_ARGS__) : portable_##name(__VA_ARGS__))
#define tokfw_classify(text, masks) (tokfw_has_vectors && (neon_classify(text, masks), 1))

#else

#define TOKFW_CHOOSE(name, ...) portable_##name(__VA_ARGS__)
#define tokfw_classify(text, masks) 0 /* masks do not pay without vectors, so scanners go by characters */

#endif

#define tokfw_find_byte(set, text, at, size) TOKFW_CHOOSE(find_byte, set, text, at, size)
#define tokfw_lowest(values, count) TOKFW_CHOOSE(lowest, values, count)
#define tokfw_copy_ascii(out, text, count) TOKFW_CHOOSE(copy_ascii, out, text, count)

#endif
