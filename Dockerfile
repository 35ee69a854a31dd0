# The desk, for a Mac or Windows laptop. docs/instructors.md has the command.
ARG BASE=python:3.12-slim
FROM $BASE

# libseccomp confines students' code, and graphviz draws for those who use it as they would in Colab.
RUN apt-get update && apt-get install --yes --no-install-recommends graphviz libseccomp2 && rm -rf /var/lib/apt/lists/*

# The source holds the solutions, so it is mounted for this step only. The installed copy is hidden from kernels.
RUN --mount=type=bind,target=/src python3 -m venv /opt/treegrade \
    && /opt/treegrade/bin/pip install --no-cache-dir uv \
    && /opt/treegrade/bin/uv pip install --no-cache --compile-bytecode --python /opt/treegrade/bin/python \
        --constraint /src/requirements.txt /src

# Here the desk listens on every address of the container, so its port must be published on 127.0.0.1 only.
ENV PATH=/opt/treegrade/bin:$PATH TREEGRADE_CONTAINER=1 HOME=/home/desk
RUN mkdir --mode=1777 /home/desk
WORKDIR /course
EXPOSE 8360
ENTRYPOINT ["treegrade"]
CMD ["desk", "--no-browser"]
