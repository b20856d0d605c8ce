/* Memory for tables that are read at random.
 *
 * With pages of 4 KB, nearly each read from a table of megabytes also misses the processor's cache of
 * addresses, and each first write stops for the system. So on Linux a large table asks for pages of 2 MB.
 * That is only advice: where the system has them switched off, the table works as any other memory.
 */
#ifndef TOKFW_PAGES_H
#define TOKFW_PAGES_H

#include <stdint.h>
#include <stdlib.h>

#ifdef __linux__
#include <sys/mman.h>
#endif

#define TOKFW_CACHE_LINE ((size_t)64)

/* A block from calloc, moved up to a cache line. The byte before it says how far. */
static inline void *tokfw_new_small_table(size_t size) {
    uint8_t *block = calloc(size + TOKFW_CACHE_LINE, 1);
    if (!block) return NULL;
    size_t shift = TOKFW_CACHE_LINE - (uintptr_t)block % TOKFW_CACHE_LINE;
    block[shift - 1] = (uint8_t)shift;
    return block + shift;
}

static inline void tokfw_free_small_table(void *table) {
    free((uint8_t *)table - ((uint8_t *)table)[-1]);
}

/* The address sanitizer watches only what calloc gives. */
#if defined(MADV_HUGEPAGE) && !defined(__SANITIZE_ADDRESS__)

#define TOKFW_HUGE_PAGE ((size_t)2 << 20)
/* A smaller table would leave most of its page unused. */
#define TOKFW_IS_LARGE(size) ((size) >= TOKFW_HUGE_PAGE / 2)
#define TOKFW_WHOLE_PAGES(size) (((size) + TOKFW_HUGE_PAGE - 1) / TOKFW_HUGE_PAGE * TOKFW_HUGE_PAGE)

static inline void *tokfw_new_table(size_t size) {
    if (!TOKFW_IS_LARGE(size)) return tokfw_new_small_table(size);
    /* A huge page starts at a multiple of its size. So map one page more, and give back both ends. */
    size = TOKFW_WHOLE_PAGES(size);
    char *mapped = mmap(NULL, size + TOKFW_HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) return NULL;
    size_t shift = -(uintptr_t)mapped % TOKFW_HUGE_PAGE;
    if (shift) munmap(mapped, shift);
    munmap(mapped + shift + size, TOKFW_HUGE_PAGE - shift);
    madvise(mapped + shift, size, MADV_HUGEPAGE);
    return mapped + shift;
}

static inline void tokfw_free_table(void *table, size_t size) {
    if (!table) return;
    if (TOKFW_IS_LARGE(size)) munmap(table, TOKFW_WHOLE_PAGES(size));
    else tokfw_free_small_table(table);
}

#else

static inline void *tokfw_new_table(size_t size) {
    return tokfw_new_small_table(size);
}

static inline void tokfw_free_table(void *table, size_t size) {
    (void)size;
    if (table) tokfw_free_small_table(table);
}

#endif

#endif
