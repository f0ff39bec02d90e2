#ifdef __ARM_ARCH_6M__
#include "thumb.h"

/* Shift r5 down by r6 with rounding, and hold it within +-`limit`. The carry must be clear, since a
 * shift by 0 leaves it as it is. r7 is 0. */
.macro ROUND_AND_HOLD limit, twice_limit, name
    asrs r5, r6
    adcs r5, r7
    mov r6, \limit
    adds r6, r5
    cmp r6, \twice_limit
    bhi .Lhold_\name
.Lheld_\name:
.endm
.macro HOLD limit, name
.Lhold_\name:
    asrs r6, r5, #31
    mov r5, \limit
    eors r5, r6
    subs r5, r6
    b .Lheld_\name
.endm
FUNCTION ep_standardise     // 32 a column
    SAVE_ALL
    lsls r2, #2
    adds r2, r0
    mov r12, r2
    ldr r4, =32767
    mov r8, r4
    adds r5, r4, r4
    mov r9, r5
    lsrs r4, #4
    mov r10, r4
    adds r4, r4
    mov r11, r4
    ldm r3, {r2-r4}         // means, gains, shifts
    subs r3, #2
    movs r7, #0
1:  ldm r1!, {r5}
    ldm r2!, {r6}
    subs r5, r6
    ldrb r6, [r4]
    adds r3, #2             // each of these two steps also clears the carry
    ROUND_AND_HOLD r8, r9, difference
    ldrsh r6, [r3, r7]
    muls r5, r6
    ldrb r6, [r4, #1]
    adds r4, #2
    ROUND_AND_HOLD r10, r11, result
    stm r0!, {r5}
    cmp r0, r12
    bne 1b
    RETURN_ALL
    HOLD r8, difference
    HOLD r10, result
    .ltorg

/* r0 is the node and r1 the row. r2 and r3 are the offsets of a node's first two words. r6 walks
 * the roots, and r7 is the first class's sum. */
.macro STEP
    ldrsh r4, [r0, r2]
    lsls r4, #2
    bmi .Lleaf
    ldr r4, [r1, r4]
    ldrsh r5, [r0, r3]
    cmp r4, r5
    bgt .Lright
    adds r0, #6
.endm
FUNCTION ep_add_leaves      // 11 a step to the left, 15 to the right, and 15 a tree
    SAVE_ALL
    mov r10, r0
    ldr r7, [r0]
    ldm r2, {r2-r5}         // roots, nodes, count, classes
    movs r6, r2
    mov r8, r3
    lsls r4, #1
    adds r4, r6
    mov r12, r4             // the end of the roots
    subs r5, #1
    mov r9, r5              // the classes after the first
    beq 1f
    movs r4, #0
1:  mov r11, r4             // from this root on, a leaf leaves the quick path
    movs r2, #0
    movs r3, #2
    b .Ltree
.Lright:
    ldrh r4, [r0, #4]
    lsls r4, #1
    adds r0, r4
.Lnode:
  .rept 4
    STEP
  .endr
    b .Lnode
.Lleaf:
    ldrsh r4, [r0, r3]
    adds r7, r4
    cmp r6, r11
    bhs .Lother_classes
.Ltree:
    ldrh r0, [r6]
    adds r6, #2
    lsls r0, #1
    add r0, r8
  .rept 3
    STEP
  .endr
    b .Lnode
.Lother_classes:
    mov r4, r9
    mov r5, r10
    cmp r4, #0
    beq 3f
2:  adds r0, #2
    adds r5, #4
    ldrsh r2, [r0, r3]
    mov lr, r2
    ldr r2, [r5]
    add r2, lr
    str r2, [r5]
    subs r4, #1
    bne 2b
    movs r2, #0
    cmp r6, r12
    bne .Ltree
3:  mov r0, r10
    str r7, [r0]
    RETURN_ALL

#endif
