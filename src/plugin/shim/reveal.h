// Reaches private members of LLVM's classes.

#pragma once

namespace passtat {

// An explicit instantiation may name a private member, and its friend hands that out. Declare
// `auto &hidden(Owner &)` first. A tag tells two members of one class apart.
template <typename Owner, auto Member, typename... Tag> struct Reveal {
  friend auto &hidden(Owner &Of, Tag...) { return Of.*Member; }
};

} // namespace passtat
