/*
 * Instructions that not every x86-64 has. A hot loop is an inline function with a constant
 * flag, and is compiled twice: once plainly, and once in a function that has a target below.
 */
#ifndef BASE_CPU_H
#define BASE_CPU_H

#include "base/util.h"

#if defined(__x86_64__)
#define TARGET_BMI __attribute__((target("bmi,bmi2,lzcnt,popcnt")))
#define TARGET_AVX2 __attribute__((target("bmi,bmi2,lzcnt,popcnt,avx2")))
#define TARGET_AVX512 \
	__attribute__((target("bmi,bmi2,lzcnt,popcnt,avx512bw,avx512vl,avx512vbmi,avx512vbmi2")))

/* Zen 1 and 2 have the instructions, but take hundreds of cycles to extract bits. */
static inline bool cpu_has_bmi(void)
{
	return __builtin_cpu_supports("bmi2") && !__builtin_cpu_is("amdfam17h");
}

static inline bool cpu_has_avx2(void)
{
	return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
}

static inline bool cpu_has_avx512(void)
{
	return __builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("avx512vbmi") &&
	       __builtin_cpu_supports("avx512vl");
}
#else
#define TARGET_BMI

static inline bool cpu_has_bmi(void)
{
	return false;
}
#endif

/* The bits of @value that are set in @mask, closed up. Only where cpu_has_bmi(). */
static ALWAYS_INLINE uint64_t extract_bits(uint64_t value, UNUSED uint64_t mask)
{
#if defined(__x86_64__)
	__asm__("pext %2, %1, %0" : "=r"(value) : "r"(value), "rm"(mask));
#endif
	return value;
}

#endif
