// Ordered factorisations, uniformly. A factorisation deals out each prime's exponent among the
// parts, so they can be counted and numbered, and one uniform integer picks one.

#ifndef RIFFLE_ENGINE_NUMERIC_TILES_H_
#define RIFFLE_ENGINE_NUMERIC_TILES_H_

#include <array>
#include <cstdint>

#include "engine/numeric/philox.h"

namespace riffle::engine {

// Miller and Rabin's test, for an odd n above 61. These bases make it exact below 2^32.
RIFFLE_HOST_DEVICE bool IsPrime(uint32_t n) {
  int twos = 0;
  while (((n - 1) >> twos & 1) == 0) ++twos;
  for (int turn = 0; turn < 3; ++turn) {
    uint64_t base = turn == 0 ? 2 : turn == 1 ? 7 : 61;
    uint64_t x = 1;
    for (uint32_t left = (n - 1) >> twos; left > 0; left /= 2, base = base * base % n) {
      if (left % 2 == 1) x = x * base % n;
    }
    if (x == 1) continue;
    for (int i = 1; i < twos && x != n - 1; ++i) x = x * x % n;
    if (x != n - 1) return false;
  }
  return true;
}

// Of a number below 2^31.
struct PrimePowers {
  static constexpr int kMost = 9;

  RIFFLE_HOST_DEVICE explicit PrimePowers(uint32_t n) {
    constexpr uint32_t kWorthATest = 256;
    DivideOut(n, 2);
    DivideOut(n, 3);
    uint32_t composite = 0;
    for (uint32_t p = 5; p * p <= n; p += 6) {
      if (p > kWorthATest && n != composite) {
        if (IsPrime(n)) break;
        composite = n;
      }
      DivideOut(n, p);
      DivideOut(n, p + 2);
    }
    if (n > 1) DivideOut(n, n);
  }

  RIFFLE_HOST_DEVICE void DivideOut(uint32_t& n, uint32_t prime) {
    if (n % prime != 0) return;
    primes[count] = prime;
    for (exponents[count] = 0; n % prime == 0; n /= prime) ++exponents[count];
    ++count;
  }

  int count = 0;
  std::array<uint32_t, kMost> primes;
  std::array<uint8_t, kMost> exponents;
};

struct DrawTile {
  // With more parts, an extent could have 2^64 factorisations.
  static constexpr int kMostParts = 20;
  static constexpr int kExponents = 31;
  static constexpr int64_t kUnknown = -1;

  PerRow extents;
  PerRow max_innermost;
  int parts;
  const uint64_t*
      ways;  // At kExponents * p + e: in how many ways e things can be dealt to p parts.
  Seeds seeds;
  int64_t* factors;

  // Says whether no tile will do.
  RIFFLE_HOST_DEVICE bool operator()(int64_t row) const {
    int64_t* tile = factors + row * parts;
    const auto extent = static_cast<int64_t>(extents.IntegerAt(row));
    for (int part = 0; part < parts; ++part) tile[part] = 1;
    if (extent == kUnknown) {
      tile[0] = kUnknown;
      return false;
    }
    PrimePowers powers(extent);
    const Generator generator = seeds.For(row, Purpose::kTile);
    if (!max_innermost.given || max_innermost.IntegerAt(row) >= extent) {
      Deal(powers, parts, generator.Below(Count(powers, parts), 0), tile);
      return false;
    }
    const auto most = static_cast<uint64_t>(max_innermost.IntegerAt(row));
    uint64_t total = 0;
    ForEachDivisor(powers, most, [&] {
      total += Count(powers, parts - 1);
      return true;
    });
    if (total == 0) return true;
    uint64_t number = generator.Below(total, 0);
    tile[parts - 1] = static_cast<int64_t>(ForEachDivisor(powers, most, [&] {
      const uint64_t with_this = Count(powers, parts - 1);
      if (number < with_this) return false;
      number -= with_this;
      return true;
    }));
    Deal(powers, parts - 1, number, tile);
    return false;
  }

 private:
  RIFFLE_HOST_DEVICE uint64_t Ways(int exponent, int among) const {
    return ways[kExponents * among + exponent];
  }

  RIFFLE_HOST_DEVICE uint64_t Count(const PrimePowers& powers, int among) const {
    uint64_t count = 1;
    for (int i = 0; i < powers.count; ++i) count *= Ways(powers.exponents[i], among);
    return count;
  }

  // Calls `visit` with each divisor up to `most` taken out of the powers. If it returns false, that
  // divisor stays out, and is returned.
  template <class Visitor>
  RIFFLE_HOST_DEVICE static uint64_t ForEachDivisor(PrimePowers& powers, uint64_t most,
                                                    Visitor visit) {
    uint32_t divisor = 1;
    while (visit()) {
      // As an odometer turns.
      int i = 0;
      for (; i < powers.count &&
             (powers.exponents[i] == 0 || uint64_t{divisor} * powers.primes[i] > most);
           ++i) {
        for (; divisor % powers.primes[i] == 0; divisor /= powers.primes[i]) ++powers.exponents[i];
      }
      if (i == powers.count) break;
      --powers.exponents[i];
      divisor *= powers.primes[i];
    }
    return divisor;
  }

  // Multiplies the first parts by the factorisation that has this number.
  RIFFLE_HOST_DEVICE void Deal(const PrimePowers& powers, int among, uint64_t number,
                               int64_t* tile) const {
    for (int i = 0; i < powers.count; ++i) {
      int left = powers.exponents[i];
      uint64_t deal = number % Ways(left, among);
      number /= Ways(left, among);
      for (int part = 0; left > 0;) {
        // The deals that give this part no more come first.
        if (const uint64_t without = Ways(left, among - part - 1); deal < without) {
          ++part;
        } else {
          deal -= without;
          tile[part] *= powers.primes[i];
          --left;
        }
      }
    }
  }
};

// Fits an earlier tile to its extent, from the innermost factor outwards.
struct RepairTile {
  PerRow extents;
  IntegerReader decisions;
  int64_t decision_step;  // 0 if every row has the same.
  int parts;
  int64_t* factors;

  RIFFLE_HOST_DEVICE void operator()(int64_t row) const {
    auto left = static_cast<int64_t>(extents.IntegerAt(row));
    for (int part = parts - 1; part > 0; --part) {
      const int64_t factor = left == DrawTile::kUnknown ? 1 : decisions[row * decision_step + part];
      left /= factors[row * parts + part] = left % factor == 0 ? factor : left;
    }
    factors[row * parts] = left;
  }
};

// The outermost factor of a decision is not used.
struct FactorIsNotPositive {
  IntegerReader decisions;
  int parts;

  RIFFLE_HOST_DEVICE bool operator()(int64_t i) const { return decisions[i] < 1 && i % parts != 0; }
};

}  // namespace riffle::engine

#endif  // RIFFLE_ENGINE_NUMERIC_TILES_H_
