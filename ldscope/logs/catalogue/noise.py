"""Messages that look alarming and are not the problem."""

from __future__ import annotations

from ldscope.logs.message import means, noise

TENSORRT = noise("TensorRT is absent, which matters only to programs that use TF-TRT")
WSL_LINK = noise("WSL supplies the driver's libraries as copies; they load all the same")

MESSAGES = (
    *means(
        noise("a plug-in is registered twice inside the wheel; the E level means nothing here"),
        "Unable to register {tag} factory",
        "computation placer already registered",
    ),
    *means(
        TENSORRT,
        "TF-TRT Warning: Could not find TensorRT",
        "Cannot dlopen some TensorRT libraries",
        by="tensorflow",
    ),
    *means(
        noise("the GPU has no NUMA node on record; this is printed only once a GPU was seen"),
        "successful NUMA node read from SysFS had negative value",
        "could not open file to read NUMA node",
        "Could not identify NUMA node of platform GPU",
        "Your kernel may have been built without NUMA support",
    ),
    *means(
        noise("TensorFlow is describing its CPU code, which has no bearing on the GPU"),
        "This TensorFlow binary is optimized",
        "Your CPU supports instructions that this TensorFlow binary was not compiled to use",
        "oneDNN custom operations are on",
        by="tensorflow",
    ),
    *means(
        noise("the logger is saying where it writes"),
        "All log messages before absl::InitializeLog()",
    ),
    *means(
        noise(
            "nvidia-smi shows the newest CUDA that the driver can run, not one that is installed"
        ),
        "Driver Version: {n} CUDA Version: {m}",
    ),
)
