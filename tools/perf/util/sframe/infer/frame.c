// SPDX-License-Identifier: GPL-2.0
/*
 * Abstract interpretation of x86-64 instructions.  It tracks which registers point into the
 * stack, and where the caller's rbp and rbx are.
 *
 * Once a routine aligns rsp or moves it by an unknown amount, addresses are relative to that new
 * value.  The return address can then be found only through another register, or through a slot
 * in the new frame.
 */
#include <linux/kernel.h>

#include "frame.h"

#define MAX_OFFSET	(1 << 29)
#define WORD		8
/* rax, rcx, rdx, rsi, rdi and r8 to r11 */
#define SCRATCH_REGS	0x0fc7

const struct frame_state sframe_frame_at_entry = {
	.regs = {
		[X86_SP] = { .base = VALUE_ENTRY_SP },
		[X86_BP] = { .base = VALUE_CALLERS_FP },
		[X86_BX] = { .base = VALUE_CALLERS_RBX },
	},
};

static const struct frame_value unknown;
static const struct frame_value cfa = { VALUE_ENTRY_SP, WORD };
static const u8 saved_regs[] = { [SLOT_FP] = X86_BP, [SLOT_RBX] = X86_BX };
static const u8 dwarf_numbers[X86_NR_REGS] = {
	0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15,
};

/*
 * The registers on which to base a rule, best first.  In any frame but the innermost, the kernel's
 * walk knows the values of only rsp, rbp and rbx.
 */
static const u8 bases[X86_NR_REGS] = {
	X86_SP, X86_BP, X86_BX, 12, 13, 14, 15, 11, 10, 9, 8,
	X86_AX, X86_CX, X86_DX, X86_SI, X86_DI,
};

static bool is_same(struct frame_value a, struct frame_value b)
{
	return a.base == b.base && a.offset == b.offset;
}

static bool is_on_stack(struct frame_value value)
{
	return value.base >= VALUE_ENTRY_SP;
}

static struct frame_value plus(struct frame_value value, s32 offset)
{
	s64 sum = (s64)value.offset + offset;

	if (offset && (!is_on_stack(value) || sum > MAX_OFFSET || sum < -MAX_OFFSET))
		return unknown;
	return (struct frame_value) { value.base, sum };
}

static struct frame_value contents(const struct frame_state *state, int slot)
{
	if (slot == SLOT_POINTER)
		return (struct frame_value) { VALUE_ENTRY_SP, state->pointer };
	return (struct frame_value) { .base = slot == SLOT_FP ? VALUE_CALLERS_FP :
							      VALUE_CALLERS_RBX };
}

static bool is_in_place(const struct frame_state *state, int slot)
{
	return is_same(state->regs[saved_regs[slot]], contents(state, slot));
}

static struct frame_value load(const struct frame_state *state, struct frame_value addr)
{
	for (int i = 0; i < NR_SLOTS && is_on_stack(addr); i++) {
		if (is_same(state->slots[i], addr))
			return contents(state, i);
	}
	return unknown;
}

/*
 * Records a store of @value at @addr.  If a register is saved twice, only the first slot is
 * tracked, since the routine restores it from there.
 */
static void store(struct frame_state *state, struct frame_value addr, struct frame_value value)
{
	if (!is_on_stack(addr))
		return;
	if (addr.base != VALUE_ENTRY_SP && value.base == VALUE_ENTRY_SP &&
	    !state->slots[SLOT_POINTER].base)
		state->pointer = value.offset;

	for (int i = 0; i < NR_SLOTS; i++) {
		if (!is_same(value, contents(state, i))) {
			if (is_same(state->slots[i], addr))
				state->slots[i] = unknown;
		} else if (!state->slots[i].base &&
			   (addr.base != VALUE_ENTRY_SP ||
			    (i != SLOT_POINTER && addr.offset < 0))) {
			state->slots[i] = addr;
		}
	}
}

static void set(struct frame_state *state, int reg, struct frame_value value)
{
	if (reg == X86_NO_REG)
		return;
	state->regs[reg] = value;
	state->stale &= ~(1 << reg);
}

/*
 * Forgets the slots that lie below rsp, which was @old_sp before this instruction.  Unless @all is
 * set, a slot for rbp or rbx is kept if it may still be in use, since the ABI lets a function keep
 * data in the "red zone" just below rsp.
 */
static void free_slots(struct frame_state *state, struct frame_value old_sp, bool all)
{
	struct frame_value sp = state->regs[X86_SP];

	for (int i = 0; i < NR_SLOTS; i++) {
		struct frame_value slot = state->slots[i];

		if (slot.base == sp.base ? slot.offset >= sp.offset :
		    slot.base == VALUE_ENTRY_SP || sp.base != VALUE_ENTRY_SP)
			continue;
		if (all || i == SLOT_POINTER || slot.base != sp.base ||
		    (is_in_place(state, i) &&
		     (old_sp.base != sp.base || old_sp.offset < sp.offset)))
			state->slots[i] = unknown;
	}
}

/*
 * Forgets that rbp and rbx still hold the caller's values, if those values have also been saved on
 * the stack.  This is done before @state is carried past a call or to a case of a switch, where
 * the code may really be another routine's.  Such code does not reload the registers from this
 * routine's slots, so its return is then not taken for a correct return of this routine.
 */
void sframe_frame__distrust_saved(struct frame_state *state)
{
	for (int i = 0; i < SLOT_POINTER; i++) {
		if (state->slots[i].base && is_in_place(state, i))
			state->regs[saved_regs[i]] = unknown;
	}
}

/*
 * Applies a call.  Assembly may keep its original stack pointer in a scratch register that its
 * own subroutines preserve, so such a register is marked stale and not forgotten.
 */
static void call(struct frame_state *state)
{
	free_slots(state, unknown, true);
	for (int reg = 0; reg < X86_NR_REGS; reg++) {
		if (!(SCRATCH_REGS & 1 << reg))
			continue;
		if (reg != X86_AX && state->regs[reg].base == VALUE_ENTRY_SP)
			state->stale |= 1 << reg;
		else
			set(state, reg, unknown);
	}
	sframe_frame__distrust_saved(state);
}

/*
 * Advances @state over @insn, whose index is @index.  If @insn moves rsp by an unknown amount, the
 * new rsp is called VALUE_MOVED_SP + @index.  Returns false if the return address has been popped
 * or overwritten.
 */
bool sframe_frame__apply(struct frame_state *state, const struct sframe_insn *insn, u32 index)
{
	struct frame_value *sp = &state->regs[X86_SP], old_sp = *sp, fp = state->regs[X86_BP];
	struct frame_value value = insn->reg < 0 ? unknown : state->regs[insn->reg];
	struct frame_value addr = insn->base < 0 ? unknown :
						   plus(state->regs[insn->base], insn->value);
	bool stale = insn->base >= 0 && state->stale & 1 << insn->base;

	for (unsigned int left = insn->written; left; left &= left - 1)
		set(state, __builtin_ctz(left), unknown);

	switch (insn->action) {
	case INSN_PUSH:
	case INSN_PUSH_GLOBAL:
	case INSN_PUSH_JUMP:
		*sp = plus(old_sp, -WORD);
		store(state, *sp, value);
		break;
	case INSN_POP:
	case INSN_POP_JUMP:
		*sp = plus(old_sp, WORD);
		set(state, insn->reg, load(state, old_sp));
		break;
	case INSN_LEAVE:
		*sp = plus(fp, WORD);
		set(state, X86_BP, load(state, fp));
		break;
	case INSN_SET:
		set(state, insn->reg, addr);
		if (stale && insn->reg != X86_SP)
			state->stale |= 1 << insn->reg;
		break;
	case INSN_STORE:
		if (is_same(addr, sframe_frame_at_entry.regs[X86_SP]))
			return false;
		store(state, addr, value);
		break;
	case INSN_LOAD:
		set(state, insn->reg, load(state, addr));
		break;
	case INSN_PLAIN:
		if (is_same(addr, state->slots[SLOT_POINTER]))
			state->slots[SLOT_POINTER] = unknown;
		break;
	case INSN_CALL ... INSN_CALL_INDIRECT:
		call(state);
		break;
	default:
		break;
	}

	if (is_same(*sp, old_sp))
		return true;
	if (!is_on_stack(*sp))
		*sp = (struct frame_value) { .base = VALUE_MOVED_SP + index };
	free_slots(state, old_sp, false);
	return sp->base != VALUE_ENTRY_SP || sp->offset <= 0;
}

static bool has_frame_pointer(const struct frame_state *state)
{
	const struct frame_value record = { VALUE_ENTRY_SP, -WORD };

	return is_same(state->regs[X86_BP], record) && is_same(state->slots[SLOT_FP], record);
}

static bool share_pointer(const struct frame_state *a, const struct frame_state *b, int reg)
{
	return a->regs[reg].base == VALUE_ENTRY_SP && is_same(a->regs[reg], b->regs[reg]) &&
	       !((a->stale | b->stale) & 1 << reg);
}

/*
 * Whether two paths that meet, with the states @a and @b, can belong to one routine.  Two known
 * stack depths may differ in only two cases: after alloca(), which needs a frame pointer, and in
 * the loop that touches each page of a large new frame (a stack probe), which keeps its limit in
 * r11.  If only one depth is known, both paths must have the same stack address in some register.
 */
bool sframe_frame__agrees(const struct frame_state *a, const struct frame_state *b)
{
	if (is_same(a->regs[X86_SP], b->regs[X86_SP]) ||
	    (!frame_has_depth(a) && !frame_has_depth(b)))
		return true;
	if ((has_frame_pointer(a) && has_frame_pointer(b)) || share_pointer(a, b, X86_R11))
		return true;
	for (int reg = 0; reg < X86_NR_REGS && frame_has_depth(a) != frame_has_depth(b); reg++) {
		if (share_pointer(a, b, reg))
			return true;
	}
	return false;
}

static bool merge_value(struct frame_value *into, struct frame_value other)
{
	if (!into->base || is_same(*into, other))
		return false;
	*into = unknown;
	return true;
}

/* Reduces @into to what also holds in @other.  Returns whether @into has changed. */
bool sframe_frame__merge(struct frame_state *into, const struct frame_state *other)
{
	bool changed = other->stale & ~into->stale;

	into->stale |= other->stale;
	for (int i = 0; i < X86_NR_REGS; i++)
		changed |= merge_value(&into->regs[i], other->regs[i]);
	for (int i = 0; i < NR_SLOTS; i++) {
		changed |= merge_value(&into->slots[i],
				       is_same(contents(into, i), contents(other, i)) ?
				       other->slots[i] : unknown);
	}
	return changed;
}

/*
 * Expresses @value in @expr, based on the best register that has no bit in @excluded.  Returns
 * that register, or %X86_NO_REG if there is none.
 */
static int express(const struct frame_state *state, struct frame_value value, u16 excluded,
		   struct unwind_expr *expr)
{
	for (int i = 0; i < X86_NR_REGS && is_on_stack(value); i++) {
		int reg = bases[i];

		if (state->regs[reg].base != value.base || excluded & 1 << reg)
			continue;
		*expr = (struct unwind_expr) {
			.base = dwarf_numbers[reg],
			.offset = value.offset - state->regs[reg].offset,
		};
		return reg;
	}
	*expr = sframe_lost();
	return X86_NO_REG;
}

/* Expresses a load from @slot.  rbp is the preferred base, since it stays put while rsp moves. */
static bool express_slot(const struct frame_state *state, int slot, struct unwind_expr *expr)
{
	expr->deref = express(state, state->slots[slot], (u16)~(1 << X86_BP), expr) >= 0 ||
		      express(state, state->slots[slot], state->stale, expr) >= 0;
	return expr->deref;
}

static struct unwind_expr saved_rule(const struct frame_state *state, int slot)
{
	struct unwind_expr expr;

	if (state->slots[slot].base == VALUE_ENTRY_SP)
		return unwind_saved_at(state->slots[slot].offset - cfa.offset);
	if (!express_slot(state, slot, &expr) && is_in_place(state, slot))
		expr.base = dwarf_numbers[saved_regs[slot]];
	return expr;
}

/*
 * Makes the @rule for @state.  If the CFA has to be based on a stale register, returns that
 * register.  Otherwise returns %X86_NO_REG.
 */
int sframe_frame__rule(const struct frame_state *state, struct frame_rule *rule)
{
	/*
	 * First try to base the CFA on rsp or rbp, by excluding all other registers.  Another
	 * register may point into the stack on every path that the analysis has followed, but not
	 * on a path that it could not follow, such as one through a jump table.
	 */
	u16 excluded = (u16)~(1 << X86_SP | 1 << X86_BP);
	s32 addend = cfa.offset - state->pointer;

	rule->fp = saved_rule(state, SLOT_FP);
	rule->rbx = saved_rule(state, SLOT_RBX);

	/* A real frame pointer stays valid even if a callee pops its own arguments. */
	if (has_frame_pointer(state))
		excluded |= 1 << X86_SP;
	if (express(state, cfa, excluded, &rule->cfa) >= 0)
		return X86_NO_REG;

	/*
	 * Next try to load the CFA from SLOT_POINTER.  SFrame can express only certain constants
	 * to add to the loaded value; see can_encode_cfa().
	 */
	if ((!addend || (addend >= WORD && addend <= INT16_MAX)) &&
	    express_slot(state, SLOT_POINTER, &rule->cfa)) {
		rule->cfa.addend = addend;
		return X86_NO_REG;
	}
	if (express(state, cfa, state->stale, &rule->cfa) >= 0)
		return X86_NO_REG;
	return express(state, cfa, 0, &rule->cfa);
}

static struct frame_value evaluate(const struct frame_state *state, const struct unwind_expr *expr)
{
	struct frame_value value = expr->base == UNWIND_BASE_CFA ? cfa : unknown;

	for (int reg = 0; reg < X86_NR_REGS; reg++) {
		if (dwarf_numbers[reg] == expr->base)
			value = state->regs[reg];
	}
	value = plus(value, expr->offset);
	return expr->deref ? plus(load(state, value), expr->addend) : value;
}

static bool finds_saved(const struct frame_state *state, const struct unwind_expr *expr, int slot)
{
	if (expr->base == UNWIND_NO_REG || is_same(evaluate(state, expr), contents(state, slot)))
		return true;
	if (state->slots[slot].base)
		return false;
	/*
	 * We have seen no save of the register.  Accept a rule that needs no load, since some
	 * assembly leaves the saving to its caller.  Accept a slot if the frame is empty, since
	 * CFI often still names a slot after the register has been popped from it.
	 */
	return !expr->deref || (is_in_place(state, slot) && frame_has_depth_of(state, 0));
}

/* Whether @rule is right for a path that has @state. */
bool sframe_frame__obeys(const struct frame_state *state, const struct frame_rule *rule)
{
	return is_same(evaluate(state, &rule->cfa), cfa) &&
	       finds_saved(state, &rule->fp, SLOT_FP) && finds_saved(state, &rule->rbx, SLOT_RBX);
}
