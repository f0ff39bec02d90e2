#include "shelf.h"

#include "../bytes.h"
#include "earpost.h"

enum sector_state { STALE, ERASED, IN_USE, WORN };

/* Background clips yield to calls until they hold 1/16 of the flash. */
#define BACKGROUND_SHARE 16
/* On a full shelf, each group takes at most one new clip in this time, which is about ten minutes.
 * A chorus that never stops would otherwise wear out the sectors that the newest clips share. */
#define FULL_GAP 586

static uint32_t address(const ep_shelf *shelf, uint32_t offset) {
    return shelf->hal->flash_sectors * EP_SECTOR_BYTES + offset;
}

bool ep_shelf_read(const ep_shelf *shelf, uint32_t offset, void *data, uint32_t bytes) {
    const uint32_t total = shelf->hal->clip_sectors * EP_SECTOR_BYTES;
    return offset < total && bytes <= total - offset && !((offset | bytes) & 3) &&
           !shelf->hal->flash_read(shelf->hal->context, address(shelf, offset), data, bytes);
}

static bool program(ep_shelf *shelf, uint32_t offset, const void *data, uint32_t bytes) {
    const bool done =
        !shelf->hal->flash_program(shelf->hal->context, address(shelf, offset), data, bytes);
    shelf->faulty |= !done;
    return done;
}

static void mark(ep_shelf *shelf, uint32_t sector, uint8_t state) {
    const uint8_t before = shelf->states[sector];
    shelf->stale += (uint32_t)((state == STALE) - (before == STALE));
    shelf->erased += (uint32_t)((state == ERASED) - (before == ERASED));
    shelf->states[sector] = state;
}

/* The first sector in this state from the cursor on. The caller knows that there is one. */
static uint32_t find(const ep_shelf *shelf, uint8_t state) {
    uint32_t sector = shelf->cursor;
    while (shelf->states[sector] != state)
        sector = sector + 1 == shelf->hal->clip_sectors ? 0 : sector + 1;
    return sector;
}

static uint32_t crc_of(const ep_clip_head *head) {
    return ep_crc32(0, head, offsetof(ep_clip_head, crc));
}

static bool read_head(const ep_shelf *shelf, uint32_t sector, ep_clip_head *head) {
    return ep_shelf_read(shelf, sector * EP_SECTOR_BYTES, head, sizeof *head) &&
           head->magic == EP_CLIP_MAGIC && head->crc == crc_of(head) &&
           head->sector_count - 1 < EP_CLIP_SECTORS && head->sectors[0] == sector;
}

static void cancel(ep_shelf *shelf, uint32_t sector) {
    const uint32_t zero = 0;
    program(shelf, sector * EP_SECTOR_BYTES, &zero, sizeof zero);
}

static void move_entry(ep_shelf_entry *to, const ep_shelf_entry *from) {
    to->time = from->time;
    to->sector = from->sector;
    to->group = from->group;
    to->sector_count = from->sector_count;
}

static void insert(ep_shelf *shelf, const ep_clip_head *head) {
    const uint8_t group = (uint8_t)head->group;
    ep_shelf_entry *entry = shelf->entries + shelf->clips++;
    for (; entry != shelf->entries; entry--) {
        if (entry[-1].group < group || (entry[-1].group == group && entry[-1].time <= head->time))
            break;
        move_entry(entry, entry - 1);
    }
    entry->time = head->time;
    entry->sector = head->sectors[0];
    entry->group = group;
    entry->sector_count = (uint8_t)head->sector_count;
}

/* A larger model takes sectors away from the clips, and a clip that had one of them is lost. */
static bool owns_its_sectors(const ep_shelf *shelf, const ep_clip_head *head) {
    for (uint32_t i = 0; i < head->sector_count; i++)
        if (head->sectors[i] >= shelf->hal->clip_sectors ||
            shelf->states[head->sectors[i]] != STALE)
            return false;
    return true;
}

void ep_shelf_open(ep_shelf *shelf, const ep_hal *hal, void *memory, uint32_t reserve) {
    ep_clip_head head;
    shelf->hal = hal;
    shelf->entries = memory;
    shelf->states = (uint8_t *)(shelf->entries + hal->clip_sectors);
    shelf->stale = hal->clip_sectors;
    shelf->reserve = reserve < hal->clip_sectors / 2 ? reserve : hal->clip_sectors / 2;
    ep_fill_bytes(shelf->states, STALE, hal->clip_sectors);
    for (uint32_t sector = 0; sector < hal->clip_sectors; sector++) {
        if (!read_head(shelf, sector, &head))
            continue;
        if (!owns_its_sectors(shelf, &head)) {
            cancel(shelf, sector);
            continue;
        }
        for (uint32_t i = 0; i < head.sector_count; i++)
            mark(shelf, head.sectors[i], IN_USE);
        insert(shelf, &head);
        if (head.time >= shelf->boot_time)
            shelf->boot_time = head.time + 1;
    }
}

/* The clips of one group, which lie together among the entries. */
typedef struct {
    uint32_t first, end, sectors;
} span;

static void measure_group(const ep_shelf *shelf, uint32_t first, span *group) {
    const ep_shelf_entry *entries = shelf->entries;
    group->first = group->end = first;
    group->sectors = 0;
    while (group->end < shelf->clips && entries[group->end].group == entries[first].group)
        group->sectors += entries[group->end++].sector_count;
}

static bool background_is_over_its_share(const ep_shelf *shelf) {
    span group;
    measure_group(shelf, 0, &group);
    return shelf->clips && shelf->entries[0].group == EP_BACKGROUND &&
           group.sectors * BACKGROUND_SHARE > shelf->hal->clip_sectors;
}

/* The group that takes the most room gives way, so each class and range of scores keeps a share. */
static void find_crowded_group(const ep_shelf *shelf, span *crowded) {
    span group;
    measure_group(shelf, 0, crowded);
    if (background_is_over_its_share(shelf))
        return;
    for (uint32_t first = crowded->end; first < shelf->clips; first = group.end) {
        measure_group(shelf, first, &group);
        if (group.sectors > crowded->sectors ||
            shelf->entries[crowded->first].group == EP_BACKGROUND)
            measure_group(shelf, first, crowded);
    }
}

/* Within that group, the clip goes whose two neighbours are closest in time. A busy night is thus
 * thinned before a quiet one, and the oldest and the newest clip stay. */
static uint32_t least_needed(const ep_shelf *shelf) {
    span group;
    find_crowded_group(shelf, &group);
    uint32_t chosen = group.first, least_gap = UINT32_MAX;
    for (uint32_t i = group.first + 1; i + 1 < group.end; i++) {
        const uint32_t gap = shelf->entries[i + 1].time - shelf->entries[i - 1].time;
        if (gap < least_gap) {
            least_gap = gap;
            chosen = i;
        }
    }
    return chosen;
}

void ep_shelf_abandon(ep_shelf *shelf, const ep_clip_head *head) {
    for (uint32_t i = 0; i < head->sector_count; i++)
        if (head->sectors[i] < shelf->hal->clip_sectors)
            mark(shelf, head->sectors[i], STALE);
}

static void evict(ep_shelf *shelf, uint32_t index) {
    const uint32_t sector = shelf->entries[index].sector;
    ep_clip_head head;
    if (read_head(shelf, sector, &head))
        ep_shelf_abandon(shelf, &head);
    cancel(shelf, sector);
    mark(shelf, sector, STALE);
    for (shelf->clips--; index < shelf->clips; index++)
        move_entry(&shelf->entries[index], &shelf->entries[index + 1]);
}

bool ep_shelf_wants(const ep_shelf *shelf, uint32_t group, uint32_t time) {
    if (shelf->wiping)
        return false;
    const bool has_room = shelf->stale + shelf->erased >= 2 * shelf->reserve;
    if (has_room || background_is_over_its_share(shelf))
        return true;
    for (uint32_t i = 0; i < shelf->clips; i++)
        if (shelf->entries[i].group == group && time - shelf->entries[i].time < FULL_GAP)
            return false;
    return true;
}

bool ep_shelf_write(ep_shelf *shelf, ep_clip_head *head, uint32_t page, const void *data) {
    if (page / EP_SECTOR_PAGES == head->sector_count) {
        if (!shelf->erased)
            return false;
        const uint32_t sector = find(shelf, ERASED);
        mark(shelf, sector, IN_USE);
        head->sectors[head->sector_count++] = (uint16_t)sector;
    }
    const uint32_t start = head->sectors[page / EP_SECTOR_PAGES] * (uint32_t)EP_SECTOR_BYTES;
    return program(shelf, start + page % EP_SECTOR_PAGES * EP_PAGE_BYTES, data, EP_PAGE_BYTES);
}

void ep_shelf_add(ep_shelf *shelf, ep_clip_head *head) {
    ep_clip_head stored;
    head->magic = EP_CLIP_MAGIC;
    head->crc = crc_of(head);
    if (program(shelf, head->sectors[0] * (uint32_t)EP_SECTOR_BYTES, head, sizeof *head) &&
        read_head(shelf, head->sectors[0], &stored)) {
        insert(shelf, head);
    } else {
        shelf->faulty = true;
        ep_shelf_abandon(shelf, head);
    }
}

static bool is_blank(const ep_shelf *shelf, uint32_t sector) {
    uint32_t words[EP_PAGE_BYTES / 4], all = UINT32_MAX;
    for (uint32_t page = 0; page < EP_SECTOR_PAGES && all == UINT32_MAX; page++) {
        const uint32_t offset = sector * EP_SECTOR_BYTES + page * EP_PAGE_BYTES;
        if (!ep_shelf_read(shelf, offset, words, sizeof words))
            return false;
        for (uint32_t i = 0; i < EP_PAGE_BYTES / 4; i++)
            all &= words[i];
    }
    return all == UINT32_MAX;
}

/* A blank sector is not erased again, so a board that keeps restarting does not wear its flash. */
static void erase(ep_shelf *shelf, uint32_t sector) {
    const ep_hal *hal = shelf->hal;
    const bool blank =
        is_blank(shelf, sector) ||
        (!hal->flash_erase(hal->context, hal->flash_sectors + sector) && is_blank(shelf, sector));
    mark(shelf, sector, blank ? ERASED : WORN);
    shelf->faulty |= !blank;
    shelf->cursor = sector;
}

bool ep_shelf_is_untidy(const ep_shelf *shelf) {
    /* Failing flash loses no more clips: what replaced them might not be kept. */
    const bool may_evict = shelf->clips && !shelf->faulty;
    return shelf->wiping || (shelf->erased < shelf->reserve && (shelf->stale || may_evict));
}

void ep_shelf_tidy(ep_shelf *shelf) {
    if (shelf->wiping && shelf->clips)
        evict(shelf, shelf->clips - 1);
    else if (shelf->stale)
        erase(shelf, find(shelf, STALE));
    else if (shelf->wiping)
        shelf->wiping = false;
    else if (shelf->clips)
        evict(shelf, least_needed(shelf));
}

void ep_shelf_wipe(ep_shelf *shelf) {
    shelf->wiping = true;
}
