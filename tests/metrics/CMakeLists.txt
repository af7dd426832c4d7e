tolka_test(metrics SOURCES metrics_test.cc USES tolka_metrics)
