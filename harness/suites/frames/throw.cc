// SPDX-License-Identifier: GPL-2.0
// An exception that passes through a destructor.

struct guard {
	void (*work)();
	__attribute__((always_inline)) ~guard() { work(); }
};

extern "C" __attribute__((noipa)) void thrower(int value)
{
	if (value)
		throw value;
}

extern "C" __attribute__((noipa)) void guarded(void (*work)())
{
	guard scope = { work };

	thrower(1);
}

extern "C" void throw_and_catch(long times, void (*in_destructor)())
{
	while (times--) {
		try {
			guarded(in_destructor);
		} catch (int) {
		}
	}
}
