#pragma once

#include <memory>

#include "warpset/cpu/cpu_backend.h"
#include "warpset/tests/support/scripted_call.h"

namespace warpset::internal::server {

// One for all of a process's inputs. So little memory keeps every plan quick.
inline ServerState& FuzzedServer() {
  static Backend* const backend =
      CreateCpuBackend({.memory_limit = 1 << 20, .threads = 1}).value().release();
  static auto* const state = new ScriptedServer(*backend);
  return *state;
}

inline v1::ListArraysResponse ListAll(ServerState& state) {
  v1::ListArraysRequest request;
  request.set_identifiers(true);
  return CallUnary(HandleListArrays, state, request).value();
}

// Deletes every array, after which nothing may be left of the input just tried.
inline void CheckEmpties(ServerState& state) {
  const v1::ListArraysResponse listed = ListAll(state);
  for (const v1::ArrayInfo& array : listed.arrays()) {
    v1::DeleteArrayRequest request;
    request.set_name(array.name());
    CHECK_OK(CallUnary(HandleDeleteArray, state, request).status());
  }
  CHECK_EQ(state.backend.budget().used(), 0);
}

}  // namespace warpset::internal::server
