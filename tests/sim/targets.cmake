# The real server but for its socket, with the seams of seams.h.
file(GLOB server_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/broker/server/*.c)
list(FILTER server_sources EXCLUDE REGEX "/door\\.c$")
set(seams -DSIMULATED_SERVER -include ${CMAKE_CURRENT_LIST_DIR}/seams.h)
add_library(simulated_server STATIC ${server_sources})
target_compile_options(simulated_server PRIVATE ${seams})
target_link_libraries(simulated_server PUBLIC rules)

file(GLOB sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
add_library(simulation OBJECT ${sources})
target_link_libraries(simulation PUBLIC simulated_server shim)

add_executable(sim)
target_link_libraries(sim PRIVATE simulation)
add_test(NAME sim COMMAND sim)
add_test(NAME sim-more-seeds COMMAND sim --seed 31 --seeds 200 --steps 400)

# The simulation with an altered copy of one source, which the linker takes in place of the library's. Its test
# passes only if the simulation reports the broken promise.
function(mutant name source report)
    set(script ${CMAKE_CURRENT_LIST_DIR}/mutants/${name}.sed)
    set(original ${PROJECT_SOURCE_DIR}/${source})
    set(copy ${CMAKE_CURRENT_BINARY_DIR}/${name}.c)
    add_custom_command(OUTPUT ${copy} COMMAND sed -f ${script} ${original} > ${copy}
                       DEPENDS ${script} ${original} VERBATIM)
    add_executable(sim-${name} ${copy})
    target_compile_options(sim-${name} PRIVATE -Wno-unused -Wno-unused-parameter)
    if(source MATCHES "^broker/server/")
        target_compile_options(sim-${name} PRIVATE ${seams})
    endif()
    target_link_libraries(sim-${name} PRIVATE simulation)
    add_test(NAME sim-${name} COMMAND sim-${name} --seeds 300 --failures 1)
    set_tests_properties(sim-${name} PROPERTIES PASS_REGULAR_EXPRESSION "step [0-9]+: ${report}")
endfunction()

mutant(no-fencing broker/rules/claim.c "P4: ")
mutant(no-deduplication broker/rules/session.c "P2: ")
mutant(send-before-commit broker/server/batch.c "P1: ")
mutant(sleep-counts broker/server/run.c "P7: ")
mutant(no-corrections broker/rules/correction.c "P3: task")
mutant(any-host broker/rules/placement.c "(P5: task|.* too old)")
mutant(any-grant schemas/terms.c "(P5: task|.* beyond the limits)")
mutant(free-grants broker/rules/mandate.c "P8: no person widened")
