// Reaches private members of LLVM's classes.

#pragma once

namespace passtat {

// An explicit instantiation may name a private member, and its friend hands that out. Declare
// `auto &hidden(Owner &)` first.
template <typename Owner, auto Member> struct Reveal {
  friend auto &hidden(Owner &Of) { return Of.*Member; }
};

} // namespace passtat
