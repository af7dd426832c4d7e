tolka_test(report SOURCES metrics_log_test.cc USES tolka_report)

# For test_tensorboard.py.
add_executable(log_metrics log_metrics.cc)
target_link_libraries(log_metrics PRIVATE tolka_report)
